"""The perceptron as it is taught: a whole data set, passes over it, and the mistake bound."""
