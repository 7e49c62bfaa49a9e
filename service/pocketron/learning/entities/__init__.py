"""A short history for each card, user or device, and the features that it gives a sample."""
