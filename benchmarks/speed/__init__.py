"""Speed, latency and growth, each as a ratio within one run. docs/performance.md quotes them."""
