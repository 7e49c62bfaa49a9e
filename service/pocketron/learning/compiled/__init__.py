"""The one way to declare arrays, and to compile the functions that work on them."""
