"""The blend: several small learners beside the perceptron, mixed by how well each has done.

A member gives one or more *voices*, each a logit for every label. Importing `entry_points`
compiles it all, so only a model that blends does that.
"""
