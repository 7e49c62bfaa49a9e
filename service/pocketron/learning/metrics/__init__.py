"""How well a model predicted each sample before learning it."""
