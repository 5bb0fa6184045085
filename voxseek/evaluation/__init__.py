"""Measuring methods on labelled audio."""
