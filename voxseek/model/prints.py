"""The layout of a print: a head of four little-endian 16-bit fixed-point numbers, then product codes."""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from voxseek.common.arrays import Bytes, Floats
from voxseek.model.fast_scan import Sums
from voxseek.runtime.jit import kernel

HEAD_BYTES = 8

_GAIN_STEP = np.float32(2**-12)
_WEIGHT_STEP = np.float32(2**-7)
_OFFSET_STEP = np.float32(2**-10)
_OFFSET_START = np.float32(32)  # The offset counts down from here, so that a print of zeros scores low.
_SECONDS_STEP = np.float32(2**-11)  # of log2(1 + seconds)


class Head(NamedTuple):
    gain: Floats  # turns a dot product with the codes into a cosine
    weight: Floats  # 1 / standard deviation of the print's best cosines in the cohort
    offset: Floats  # their mean / their standard deviation
    seconds: Floats  # of speech


class Terms(NamedTuple):
    """The query's side of a score. A dot product is `step * sum of look-ups + bias`."""

    step: np.float32
    bias: np.float32
    weight: np.float32
    offset: np.float32


def pack(codes: Bytes, head: Head) -> Bytes:
    """[n, code_bytes] -> [n, HEAD_BYTES + code_bytes]"""
    steps = [
        head.gain / _GAIN_STEP,
        head.weight / _WEIGHT_STEP,
        (_OFFSET_START - head.offset) / _OFFSET_STEP,
        np.log2(1 + head.seconds) / _SECONDS_STEP,
    ]
    numbers = np.stack(steps, axis=1).round().clip(0, 2**16 - 1).astype("<u2")
    return np.hstack([numbers.view(np.uint8), codes])


def codes_of(prints: Bytes) -> Bytes:
    return prints[:, HEAD_BYTES:]


def head_of(prints: Bytes) -> Head:
    gain, weight, offset, seconds = prints[:, :HEAD_BYTES].copy().view("<u2").T.astype(np.float32, order="C")
    return Head(
        gain * _GAIN_STEP,
        weight * _WEIGHT_STEP,
        _OFFSET_START - offset * _OFFSET_STEP,
        np.exp2(seconds * _SECONDS_STEP) - 1,
    )


@register_jitable  # type: ignore[untyped-decorator]
def _number(low: np.uint8, high: np.uint8) -> np.float32:
    return np.float32(low) + np.float32(256) * np.float32(high)


@register_jitable  # type: ignore[untyped-decorator]
def _score(
    total: np.int32, gain: np.float32, weight: np.float32, offset: np.float32, terms: Terms
) -> np.float32:
    """The mean of the cosine's z-scores on the print's side and on the query's (AS-norm)."""
    cosine = (np.float32(total) * terms.step + terms.bias) * (gain * _GAIN_STEP)
    offsets = _OFFSET_START - offset * _OFFSET_STEP + terms.offset
    return (cosine * (weight * _WEIGHT_STEP + terms.weight) - offsets) * np.float32(0.5)


@kernel
def row_scores(sums: Sums, prints: Bytes, terms: Terms) -> Floats:
    scores = np.empty(len(sums), np.float32)
    for n in range(len(sums)):
        own = prints[n]
        scores[n] = _score(
            sums[n], _number(own[0], own[1]), _number(own[2], own[3]), _number(own[4], own[5]), terms
        )
    return scores


@kernel
def tile_scores(sums: Sums, tiles: Bytes, terms: Terms) -> Floats:
    scores = np.empty(sums.shape, np.float32)
    for tile in range(len(sums)):
        own = tiles[tile]
        for n in range(sums.shape[1]):
            gain, weight = _number(own[0, n], own[1, n]), _number(own[2, n], own[3, n])
            scores[tile, n] = _score(sums[tile, n], gain, weight, _number(own[4, n], own[5, n]), terms)
    return scores.reshape(-1)
