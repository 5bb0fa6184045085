"""The inputs of the merge classifier, which stands where other diarizers have a BIC or PLDA score."""

import numpy as np

from voxseek.common.arrays import Floats, Ints
from voxseek.runtime.jit import kernel
from voxseek.voices.cluster_rows import EMBEDDING, JITTER, LOUDNESS, SPEECH, SQUARES, UNIQUE, WEIGHT

_BANDS = np.array([0, 0.04, 0.12, 0.26, 0.5, 1])  # the axes are compared in bands, as shares of their number
_PLENTY = 2000  # frames; more are no surer, since a voice drifts

# The distance in each band comes first, then these. Trained models depend on the order.
(
    _DISTANCE,
    _SMALL_SCATTER,
    _LARGE_SCATTER,
    _JITTER_SUM,
    _SMALL_FRAMES,
    _LARGE_FRAMES,
    _LOUDNESS_SUM,
    _LOUDNESS_GAP,
    _SMALL_SPEECH,
    _LARGE_SPEECH,
    _FEATURES,
) = range(len(_BANDS) - 1, len(_BANDS) + 10)


@kernel
def merge_features(rows: Floats, firsts: Ints, seconds: Ints) -> Floats:
    """[pairs, features] on whether rows `firsts` and rows `seconds` are one voice."""
    axes = rows.shape[1] - EMBEDDING
    means, scatter = np.empty_like(rows), np.empty(len(rows), np.float32)
    for at in range(len(rows)):
        for column in range(rows.shape[1]):
            means[at, column] = rows[at, column] / rows[at, WEIGHT]
        scatter[at] = means[at, SQUARES]
        for column in range(EMBEDDING, rows.shape[1]):
            scatter[at] -= means[at, column] ** 2
    out = np.empty((len(firsts), _FEATURES), np.float32)
    for pair in range(len(firsts)):
        small, large = firsts[pair], seconds[pair]
        if rows[small, UNIQUE] > rows[large, UNIQUE]:
            small, large = large, small
        total = np.float32(0)
        for band in range(len(_BANDS) - 1):
            low, high = EMBEDDING + int(_BANDS[band] * axes), EMBEDDING + int(_BANDS[band + 1] * axes)
            one, other, distance = means[small, low:high], means[large, low:high], np.float32(0)
            for axis in range(len(one)):
                distance += (one[axis] - other[axis]) ** 2
            out[pair, band] = np.log(distance / max(1, len(one)) + 0.1)
            total += distance
        out[pair, _DISTANCE] = np.log(total / axes + 0.01)
        out[pair, _SMALL_SCATTER] = np.log(max(scatter[small], 0) / axes + 1)
        out[pair, _LARGE_SCATTER] = np.log(max(scatter[large], 0) / axes + 1)
        out[pair, _JITTER_SUM] = means[small, JITTER] + means[large, JITTER]
        out[pair, _SMALL_FRAMES] = np.log(min(rows[small, UNIQUE], _PLENTY))
        out[pair, _LARGE_FRAMES] = np.log(min(rows[large, UNIQUE], _PLENTY))
        out[pair, _LOUDNESS_SUM] = means[small, LOUDNESS] + means[large, LOUDNESS]
        out[pair, _LOUDNESS_GAP] = abs(means[small, LOUDNESS] - means[large, LOUDNESS])
        out[pair, _SMALL_SPEECH] = means[small, SPEECH]
        out[pair, _LARGE_SPEECH] = means[large, SPEECH]
    return out
