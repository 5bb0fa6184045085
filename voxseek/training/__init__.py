"""Recipes that make a model from labelled speech."""
