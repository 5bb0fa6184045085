"""Importing this module registers the diarizer that a model file can name."""

from voxseek.voices.diarizer import WindowDiarizer

__all__ = ["WindowDiarizer"]
