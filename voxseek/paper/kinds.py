"""Importing this registers every part that a model file of the paper recipe can name."""

from voxseek.paper.front_end import EtsiFrontEnd
from voxseek.paper.scorer import PaperScorer
from voxseek.paper.ubm import PaperUbm

__all__ = ["EtsiFrontEnd", "PaperScorer", "PaperUbm"]
