"""The libraries of the `paper` extra, which a plain installation lacks."""

import importlib
from types import ModuleType

from voxseek.errors import Unavailable


def imported(module: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise Unavailable(
            f"{purpose} needs the paper extra: pip install -e '.[paper]' in the checkout ({error})."
        ) from error
