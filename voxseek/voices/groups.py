"""Groups of blocks, each summed up in one row of tallies, and the evidence that two are one voice."""

import numpy as np

from voxseek.common.arrays import Floats, Ints
from voxseek.runtime.jit import kernel

# Columns of a row. All but FRAMES are weighted sums over frames, and the point fills the rest of the row.
WEIGHT, FRESH, FRAMES, JITTER, LOUDNESS, SPEECH, SQUARES, POINT = range(8)

_BANDS = np.array([0, 0.04, 0.12, 0.26, 0.5, 1])  # the axes are compared in bands, as shares of their number
_COPY = 0.2  # of the usual distance between neighbouring blocks
_PLENTY = 2000  # frames; more are no surer, since a voice drifts
_EVIDENCE = len(_BANDS) + 9


def tallies(points: Floats, sizes: Ints, loudness: Floats, speech: Floats) -> Floats:
    """One row for each block, from its point, its mean loudness and its log-odds of being speech."""
    numbers, squares = np.arange(len(sizes)), np.sum(points**2, axis=1)
    noise = 1 / sizes.astype(np.float32)
    distances = (squares[:, None] + squares - 2 * (points @ points.T)) / (noise[:, None] + noise)
    steps = np.maximum(distances[numbers, np.maximum(numbers - 1, 0)], 0)
    # Audio that is played again, as in a looped announcement, is no new evidence.
    copies = np.maximum(1, np.count_nonzero(distances < _COPY * np.median(steps), axis=1))
    # A block much quieter than its neighbours holds more of the room than of the voice.
    loudest = loudness.take(numbers[:, None] + np.arange(-3, 4), mode="clip").max(axis=1)
    trust = np.clip(loudness / (0.9 * loudest + 1e-3), 0.2, 1) ** 2
    jitter = np.log(steps / points.shape[1] + 30)
    means = [np.ones(len(sizes)), 1 / copies, 1 / trust, jitter, loudness, speech, squares, points]
    return np.asarray(np.column_stack(means) * (sizes * trust)[:, None], np.float32)


def centres(rows: Floats) -> Floats:
    return rows[:, POINT:] / rows[:, WEIGHT, None]


@kernel
def summed(rows: Floats, labels: Ints) -> Floats:
    """Add up the rows of each label, from 0 to the highest."""
    highest = 0
    for label in labels:
        highest = max(highest, label)
    sums = np.zeros((highest + 1, rows.shape[1]), np.float32)
    for at, label in enumerate(labels):
        for column in range(rows.shape[1]):
            sums[label, column] += rows[at, column]
    return sums


@kernel
def evidence(rows: Floats, firsts: Ints, seconds: Ints) -> Floats:
    """[pairs, evidence] on whether rows `firsts` and rows `seconds` are one voice."""
    axes = rows.shape[1] - POINT
    means, scatter = np.empty_like(rows), np.empty(len(rows), np.float32)
    for at in range(len(rows)):
        for column in range(rows.shape[1]):
            means[at, column] = rows[at, column] / rows[at, WEIGHT]
        scatter[at] = means[at, SQUARES]
        for column in range(POINT, rows.shape[1]):
            scatter[at] -= means[at, column] ** 2
    out = np.empty((len(firsts), _EVIDENCE), np.float32)
    for pair in range(len(firsts)):
        small, large = firsts[pair], seconds[pair]
        if rows[small, FRESH] > rows[large, FRESH]:
            small, large = large, small
        total = np.float32(0)
        for band in range(len(_BANDS) - 1):
            low, high = POINT + int(_BANDS[band] * axes), POINT + int(_BANDS[band + 1] * axes)
            one, other, distance = means[small, low:high], means[large, low:high], np.float32(0)
            for axis in range(len(one)):
                distance += (one[axis] - other[axis]) ** 2
            out[pair, band] = np.log(distance / max(1, len(one)) + 0.1)
            total += distance
        out[pair, -10] = np.log(total / axes + 0.01)
        out[pair, -9] = np.log(max(scatter[small], 0) / axes + 1)
        out[pair, -8] = np.log(max(scatter[large], 0) / axes + 1)
        out[pair, -7] = means[small, JITTER] + means[large, JITTER]
        out[pair, -6] = np.log(min(rows[small, FRESH], _PLENTY))
        out[pair, -5] = np.log(min(rows[large, FRESH], _PLENTY))
        out[pair, -4] = means[small, LOUDNESS] + means[large, LOUDNESS]
        out[pair, -3] = abs(means[small, LOUDNESS] - means[large, LOUDNESS])
        out[pair, -2] = means[small, SPEECH]
        out[pair, -1] = means[large, SPEECH]
    return out
