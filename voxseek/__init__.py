"""Voxseek: find where a person speaks in an audio archive."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from voxseek.archive import Archive
    from voxseek.client import Client
    from voxseek.errors import VoxseekError

__all__ = ["Archive", "Client", "VoxseekError"]

_MODULES = {"Archive": "archive", "Client": "client", "VoxseekError": "errors"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a client or `--help` does not pay for the engine."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
