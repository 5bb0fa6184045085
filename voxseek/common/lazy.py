"""Lazy attributes, so that a command imports only the code that it runs."""

import pkgutil
import threading
from typing import Generic, TypeVar, cast

T = TypeVar("T")


class Lazy(Generic[T]):
    """When first read, imports "module:name", and calls that with some attributes of its owner."""

    def __init__(self, path: str, *arguments: str) -> None:
        self._path, self._arguments = path, arguments
        self._making = threading.Lock()

    def __set_name__(self, _owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, _owner: type) -> T:
        """Later reads find the value in the instance, and do not come here."""
        if instance is None:
            return cast(T, self)
        with self._making:
            if self._name not in vars(instance):
                arguments = (getattr(instance, name) for name in self._arguments)
                vars(instance)[self._name] = pkgutil.resolve_name(self._path)(*arguments)
            return cast(T, vars(instance)[self._name])
