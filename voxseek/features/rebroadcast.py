"""Repeat detection by cross-correlating envelopes: a rebroadcast, or a new recording of the person?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxseek.common.arrays import Bytes, Floats, Ints
from voxseek.common.levels import LEVELS_PER_DB, STEPS_PER_SECOND
from voxseek.common.spans import Span
from voxseek.runtime.jit import kernel

_PROBE_STEPS = 10 * STEPS_PER_SECOND
_SLACK_STEPS = 15 * STEPS_PER_SECOND
_RANGE = 35 * LEVELS_PER_DB  # What lies further below a voice's peak is the channel's noise.
_ALIKE = 0.82


def same_audio(
    segments: Sequence[Span], levels: bytes, other_segments: Sequence[Span], other_levels: bytes
) -> bool:
    """Whether the loudness of one voice's segments recurs, syllable for syllable, in another's."""
    own, other = np.frombuffer(levels, np.uint8), np.frombuffer(other_levels, np.uint8)
    return _recurs(_bounds(segments, len(own)), own, _bounds(other_segments, len(other)), other)


def _bounds(segments: Sequence[Span], length: int) -> Ints:
    return np.asarray(np.minimum(np.array(segments, float) * STEPS_PER_SECOND + 0.5, length), np.int64)


@kernel
def _recurs(bounds: Ints, own: Bytes, other_bounds: Ints, other: Bytes) -> bool:
    talk, other_talk = _steps(bounds), _steps(other_bounds)
    start = end = 0
    for segment in range(len(bounds)):
        if bounds[segment, 1] - bounds[segment, 0] > end - start:
            start, end = bounds[segment, 0], bounds[segment, 1]
    trim = (end - start) // 8  # A rebroadcast may be cut a little differently.
    start, width = start + trim, min(end - start - 2 * trim, _PROBE_STEPS)
    if width < STEPS_PER_SECOND or not len(other_talk):
        return False
    # It can only be about as far into the other's talk as it is into this one's.
    slack = abs(len(talk) - len(other_talk)) + len(talk) // 30 + _SLACK_STEPS
    reached = int(_total(talk < start))
    first = other_talk[min(max(reached - slack, 0), len(other_talk) - 1)]
    window = other[first : other_talk[min(reached + slack, len(other_talk) - 1)] + width]
    if len(window) < width:
        return False
    shifted = talk + first + _best_position(_shape(own[start : start + width]), window) - start
    inside = (shifted >= 0) & (shifted < len(other))
    if _total(inside) <= 0.8 * len(talk):
        return False
    # Short stretches must agree more, as a few syllables can do so by chance.
    needed = max(_ALIKE, 1 - len(talk) / STEPS_PER_SECOND / 40)
    return bool(_total(_shape(own[talk[inside]]) * _shape(other[shifted[inside]])) > needed)


@kernel
def _total(values: NDArray[Any]) -> float:
    total = 0.0
    for at in range(len(values)):
        total += values[at]
    return total


@kernel
def _steps(bounds: Ints) -> Ints:
    steps, count = np.empty(int(_total(bounds[:, 1] - bounds[:, 0])), np.int64), 0
    for segment in range(len(bounds)):
        for step in range(bounds[segment, 0], bounds[segment, 1]):
            steps[count] = step
            count += 1
    return steps


@kernel
def _shape(levels: Bytes) -> Floats:
    """The rise and fall of some levels, as a unit vector."""
    peak = 0
    for level in levels:
        peak = max(peak, level)
    shape: Floats = np.maximum(levels.astype(np.float32), np.float32(peak - _RANGE))
    shape -= np.float32(_total(shape) / len(shape))
    shape /= np.float32(np.sqrt(_total(shape * shape)) + 1e-6)
    return shape


@kernel
def _best_position(shape: Floats, window: Bytes) -> int:
    """Where in the window the shape correlates best."""
    levels = window.astype(np.float32) - np.float32(_total(window) / len(window))
    best, position = -np.inf, 0
    for start in range(len(levels) - len(shape) + 1):
        part = levels[start : start + len(shape)]
        dot = total = squares = np.float32(0)
        for at in range(len(shape)):
            dot += shape[at] * part[at]
            total += part[at]
            squares += part[at] * part[at]
        fit = dot / np.sqrt(max(squares - total * total / len(shape), np.float32(1)))
        if fit > best:
            best, position = fit, start
    return position
