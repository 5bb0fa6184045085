"""Train a whole model from a list of labelled audio."""

from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Protocol

from voxseek.errors import InvalidInput
from voxseek.model.file import Model
from voxseek.training.lists import Clip, read_list


class _Trainer(Protocol):
    def __call__(self, clips: Sequence[Clip], *, seed: int, report: Callable[[str], None]) -> Model: ...


# Each recipe's module and function. It is imported when used, as each has libraries of its own.
RECIPES = {
    "default": ("voxseek.training.default", "train_default"),
    "paper": ("voxseek.paper.recipe", "train_paper"),
}


def train(list_path: Path, *, recipe: str = "default", seed: int = 0, report: Callable[[str], None]) -> Model:
    """Train on the clips of a list. `report` is told of each stage as it begins."""
    if recipe not in RECIPES:
        raise InvalidInput(f"There is no recipe {recipe!r}. Choose from {', '.join(RECIPES)}.")
    if seed < 0:
        raise InvalidInput(f"The seed is {seed}, and must be 0 or more.")
    module, function = RECIPES[recipe]
    chosen: _Trainer = getattr(import_module(module), function)
    return chosen(read_list(list_path), seed=seed, report=report)
