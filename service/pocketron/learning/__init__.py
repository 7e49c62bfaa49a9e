"""The learner itself. Nothing here does I/O or reads a clock."""
