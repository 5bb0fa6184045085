"""The base of everything that a model file stores."""

from __future__ import annotations

from abc import ABC
from typing import ClassVar


class Component(ABC):
    """A dataclass of arrays, JSON values and other components, stored in the model file under its `kind`.

    A kind reads "family/name". It is part of the file format, so it never changes meaning.
    """

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type[Component]]] = {}

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind is not None:
            cls.kind = kind
            Component.kinds[kind] = cls
