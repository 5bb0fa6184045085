"""Choosing the speech to make prints of, where the turns are given and need no diarization."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from voxseek.common.spans import Span, duration, merged, without

_STRETCH_SECONDS = 3.0


def solo_speech(turns: Sequence[tuple[int, Sequence[Span]]], voice: int) -> list[Span]:
    """Where one of the (channel, spans) talks alone. One who hardly ever does gets all of their talk."""
    channel, own = turns[voice]
    others = (span for at, (on, spans) in enumerate(turns) if on == channel and at != voice for span in spans)
    alone = without(own, others)
    return alone if duration(alone) >= 1 else merged(own)


def spread(spans: Sequence[Span], seconds: float) -> list[Span]:
    """About so many seconds of these spans: the longest stretch from each part of them."""
    if duration(spans) <= seconds:
        return list(spans)
    stretches = [
        Span(round(a, 3), round(b, 3))
        for start, end in spans
        for a, b in pairwise(
            np.linspace(start, end, 2 + int((end - start) // (1.5 * _STRETCH_SECONDS))).tolist()
        )
    ]
    parts = np.array_split(np.arange(len(stretches)), min(len(stretches), round(seconds / _STRETCH_SECONDS)))
    return merged(
        max((stretches[at] for at in part), key=lambda span: span.end - span.start) for part in parts
    )
