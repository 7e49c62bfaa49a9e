"""Models in memory, kept in step with their logs."""
