"""Stretches of time, in seconds from the start of a recording."""

from collections.abc import Iterable
from typing import NamedTuple


class Span(NamedTuple):
    start: float
    end: float


def duration(spans: Iterable[Span]) -> float:
    return sum(end - start for start, end in spans)


def merged(spans: Iterable[Span], *, gap: float = 0.0) -> list[Span]:
    """Sort spans and join those that lie at most `gap` apart."""
    result: list[Span] = []
    for start, end in sorted((start, end) for start, end in spans):
        if result and start - result[-1].end <= gap:
            result[-1] = Span(result[-1].start, max(end, result[-1].end))
        else:
            result.append(Span(start, end))
    return result


def overlap(first: Iterable[Span], second: Iterable[Span]) -> float:
    """The seconds that both sets of spans cover."""
    first, second = merged(first), merged(second)
    return max(0.0, duration(first) + duration(second) - duration(merged(first + second)))
