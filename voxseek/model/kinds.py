"""Importing this module registers the default recipe's parts with the model file."""

from voxseek.audio.features import Cepstra
from voxseek.model.background import MixtureWithNetwork
from voxseek.model.supervector import Supervector

__all__ = ["Cepstra", "MixtureWithNetwork", "Supervector"]
