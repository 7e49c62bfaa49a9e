"""Predictions that wait for their labels, and the labels that come for them."""
