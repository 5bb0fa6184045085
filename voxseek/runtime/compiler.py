"""How every numba kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from voxseek.runtime.sandbox import heartbeat

# Reordering lets sums vectorise; NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """numba sets up its whole compiler before it looks in the cache, which adds a quarter to a search."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


class _Compiling(event.Listener):  # type: ignore[misc]
    """A first run on a busy machine compiles for minutes, which must not count as a decoder's hang."""

    def on_start(self, _event: Any) -> None:
        heartbeat(0)

    on_end = on_start


event.register("numba:compile", _Compiling())


def dispatcher(function: Callable[..., Any]) -> Any:
    """Compile serially and without the GIL: numba's own thread pool aborts when two threads share it."""
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    with suppress(RuntimeError):  # No cache folder is writable, as in a read-only container.
        compiled._cache = _QuickCache(function)
    return compiled
