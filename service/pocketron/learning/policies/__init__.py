"""From probabilities to what is done: the label to serve, and the option to choose."""
