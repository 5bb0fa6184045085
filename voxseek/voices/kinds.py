"""Importing this module registers the splitter that a model file can name."""

from voxseek.voices.splitter import WindowSplitter

__all__ = ["WindowSplitter"]
