"""From frames to speaker turns, with a margin around talk and short pauses bridged."""

from collections.abc import Iterable, Sequence

import numpy as np

from voxseek.common.arrays import Ints
from voxseek.common.spans import Span, merged
from voxseek.common.units import FRAMES_PER_SECOND

BRIDGED = 50  # frames of pause that a turn may span
_MARGIN = 12  # frames, for soft beginnings and endings


def runs_of(frames: Ints) -> Ints:
    """[n, 2]: where each run of consecutive frame numbers starts and ends."""
    starts, ends = np.diff(frames, prepend=-2) > 1, np.diff(frames, append=np.inf) > 1
    return np.column_stack([frames[starts], frames[ends] + 1])


def spans_of(runs: Iterable[Sequence[float]]) -> list[Span]:
    return merged(Span(start / FRAMES_PER_SECOND, end / FRAMES_PER_SECOND) for start, end in runs)


def smoothed_turns(runs: Sequence[Ints]) -> list[list[Span]]:
    """The turns of each voice's runs. The margins take only silence."""
    if not runs:
        return []
    talk = np.array(merged(np.concatenate(runs).tolist()))
    room = np.minimum((talk[1:, 0] - talk[:-1, 1]) // 2, _MARGIN).tolist()
    starts, ends = talk.T.tolist()
    before = dict(zip(starts, [min(starts[0], _MARGIN), *room], strict=True))
    after = dict(zip(ends, [*room, _MARGIN], strict=True))
    widened = ([Span(a - before.get(a, 0), b + after.get(b, 0)) for a, b in own.tolist()] for own in runs)
    return [spans_of(merged(own, gap=BRIDGED)) for own in widened]
