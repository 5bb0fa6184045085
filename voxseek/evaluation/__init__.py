"""Measures how well a model tells speakers apart, on a list of labelled audio or a file of trials."""
