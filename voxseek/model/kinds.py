"""Importing this module registers the default recipe's parts with the model file."""

from voxseek.audio.features import Cepstra
from voxseek.model.background import Mixture

__all__ = ["Cepstra", "Mixture"]
