"""Importing this module registers the splitters that a model file can name."""

from voxseek.voices.single import SingleVoice
from voxseek.voices.splitter import WindowSplitter

__all__ = ["SingleVoice", "WindowSplitter"]
