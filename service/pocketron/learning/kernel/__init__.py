"""The compiled learner. Each part declares its own columns, and step.py puts the parts together.

A sample is `slots` and `values`, side by side; NaN is an absent value. Scores are kept by label.
With two labels there is one vector: it scores label 1, and label 0 always scores zero.
"""
