"""Importing this module registers the default recipe's parts with the model file."""

from voxseek.features.cepstra import Cepstra
from voxseek.model.supervector import Supervector
from voxseek.model.ubm import MixtureWithNetwork

__all__ = ["Cepstra", "MixtureWithNetwork", "Supervector"]
