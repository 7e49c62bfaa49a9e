"""What a model tells about itself, in the same words for the class and the service."""
