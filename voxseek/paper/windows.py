"""Energy VAD, cepstral mean subtraction and feature warping, each over a sliding window."""

from collections.abc import Callable
from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxseek.common.arrays import Doubles, Floats, Ints, Mask
from voxseek.runtime.jit import kernel

_BELOW_PEAK, _ABOVE_FLOOR = 30.0, 9.0  # decibels
_QUIETEST = 35.0  # a frame's energy when samples stray about four steps of 16 bits from zero


class Sliding:
    """Streams rows through a function of whole arrays, whose result depends only on rows within `reach`."""

    def __init__(self, function: Callable[[Doubles], Doubles], reach: int, *, takes: int, gives: int) -> None:
        self._function, self._reach, self._gives = function, reach, gives
        self._rows: Doubles = np.zeros((0, takes))
        self._given = 0  # the leading rows that were given out already, and stay as context

    def feed(self, rows: Doubles, *, last: bool) -> Doubles:
        self._rows = np.concatenate([self._rows, rows])
        end = len(self._rows) - (0 if last else self._reach)
        if end <= self._given:
            return np.zeros((0, self._gives))
        result = self._function(self._rows)[self._given : end]
        dropped = max(0, end - self._reach)
        self._rows, self._given = self._rows[dropped:], end - dropped
        return result


def window_starts(count: int, window: int) -> Ints:
    """Windows are centred on their frame, and keep their length by stopping at the ends."""
    return np.clip(np.arange(count) - window // 2, 0, max(0, count - window))


def detect_speech(log_energy: Doubles, window: int) -> tuple[Mask, Doubles]:
    """Which frames are near the window's peak and clear of its floor, and their decibels above that floor."""
    decibels = log_energy * (10 / np.log(10))
    windows = sliding_window_view(decibels.astype(np.float32), min(window, len(decibels)))
    starts = window_starts(len(decibels), window)
    peak = windows.max(axis=1)[starts]
    loudness = decibels - np.maximum(windows.min(axis=1)[starts], peak - 2 * _BELOW_PEAK)
    return (decibels > peak - _BELOW_PEAK) & (loudness > _ABOVE_FLOOR) & (decibels > _QUIETEST), loudness


def mean_subtracted(features: Doubles, window: int) -> Doubles:
    return features - _means(features, window)


def standardised(features: Doubles, window: int) -> Doubles:
    means = _means(features, window)
    variances = np.maximum(_means(features**2, window) - means**2, 1e-6)
    return np.asarray((features - means) / np.sqrt(variances))


def warped(features: Doubles, window: int) -> Doubles:
    """Give each value the normal quantile of its rank in the window, which also subtracts the mean."""
    size = min(window, len(features))
    columns = np.ascontiguousarray(features.T, np.float32)
    return _quantiles(size).take(_ranks(columns, window_starts(len(features), window), size).T)


def _means(features: Doubles, window: int) -> Doubles:
    size, starts = min(window, len(features)), window_starts(len(features), window)
    totals = np.pad(np.cumsum(features, axis=0), ((1, 0), (0, 0)))
    return np.asarray((totals[starts + size] - totals[starts]) / size)


@lru_cache(maxsize=8)
def _quantiles(size: int) -> Doubles:
    return np.array([NormalDist().inv_cdf((rank + 0.5) / size) for rank in range(size)])


@kernel
def _ranks(columns: Floats, starts: Ints, size: int) -> Ints:
    ranks = np.empty(columns.shape, np.int64)
    for c, column in enumerate(columns):
        for t, start in enumerate(starts):
            window, value = column[start : start + size], column[t]
            below = np.int32(0)
            for n in range(size):
                below = np.int32(below + (window[n] < value))
            ranks[c, t] = below
    return ranks
