"""Kernels: functions that numba compiles. It is imported only once one of them runs."""

from collections.abc import Callable
from functools import update_wrapper
from typing import Any, ParamSpec, TypeVar

from voxseek.common.lazy import Lazy

P = ParamSpec("P")
R = TypeVar("R")


class _Kernel:
    _compiled: Lazy[Any] = Lazy(f"{__package__}.compiler:dispatcher", "__wrapped__")

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._compiled(*arguments, **options)

    @property
    def _numba_type_(self) -> Any:
        """Lets another kernel call this one."""
        return self._compiled._numba_type_


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile at the first call, or load what was compiled before.

    Kernels that a search needs write out reductions such as `sum` and `argmax`. numba's own import SciPy
    whenever the kernel is loaded, which adds a sixth to the time of a command.
    """
    return _Kernel(function)
