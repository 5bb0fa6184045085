"""Importing this module registers the splitters that a model file can name."""

from voxseek.voices.single import SingleVoice

__all__ = ["SingleVoice"]
