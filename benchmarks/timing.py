"""Timing actions, and printing the figures."""

import time
from collections.abc import Callable, Iterable, Iterator
from statistics import median
from typing import Any


def milliseconds(action: Callable[..., object], *arguments: Any, **options: Any) -> float:
    started = time.perf_counter()
    action(*arguments, **options)
    return 1000 * (time.perf_counter() - started)


def typical(action: Callable[[Any], object], inputs: Iterable[Any]) -> float:
    """The median time in milliseconds, without the first run."""
    return median([milliseconds(action, one) for one in inputs][1:])


def lines(figures: dict[str, Any], indent: str = "") -> Iterator[str]:
    """Nested figures, for a person to read."""
    for name, value in figures.items():
        if isinstance(value, dict):
            yield f"{indent}{name}"
            yield from lines(value, f"{indent}  ")
        else:
            yield f"{indent}{name}: {round(value, 3) if isinstance(value, float) else value}"
