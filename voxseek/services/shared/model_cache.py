"""Loading a model file once in each process."""

from functools import lru_cache
from pathlib import Path

from voxseek.model.file import Model, load_model


@lru_cache(maxsize=4)
def model_at(path: Path) -> Model:
    """Files are named by their hash, so a path always means the same model."""
    return load_model(path.read_bytes())
