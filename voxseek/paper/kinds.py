"""Importing this registers every part that a model file of the paper recipe can name."""

from voxseek.paper.background import PaperBackground
from voxseek.paper.comparer import PaperComparer
from voxseek.paper.front_end import EtsiFrontEnd

__all__ = ["EtsiFrontEnd", "PaperBackground", "PaperComparer"]
