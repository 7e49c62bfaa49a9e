"""Where models are kept: one contract, on Redis and on SQLite."""
