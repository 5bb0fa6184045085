"""Stretches of time, in seconds from the start of a recording."""

from bisect import bisect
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


def without(spans: Iterable[Span], removed: Iterable[Span]) -> list[Span]:
    """What is left of some spans outside others."""
    result, cuts = [], merged(removed)
    for start, end in merged(spans):
        first, last = (
            bisect(cuts, start, key=lambda cut: cut.end),
            bisect(cuts, end, key=lambda cut: cut.start),
        )
        edges = [start, *(edge for cut in cuts[first:last] for edge in cut), end]
        result += [Span(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if b > a]
    return result
