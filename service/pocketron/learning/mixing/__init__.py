"""One mixer, and the lists of members that make `linear` and `blend`."""
