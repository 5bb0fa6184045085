"""Gaussian mixtures, adaptation, compensation, codecs and the model file."""
