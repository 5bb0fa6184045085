"""Sufficient statistics of a block or a cluster, as one row. Merging clusters adds their rows."""

import numpy as np

from voxseek.common.arrays import Floats, Ints
from voxseek.runtime.jit import kernel

# The columns of a row, each a sum over frames. All but FRAMES count a frame by how far it is trusted.
WEIGHT = 0  # of 1
UNIQUE = 1  # of 1 shared among the copies of a repeated sound
FRAMES = 2
JITTER = 3  # of the log distance from the block before
LOUDNESS = 4
SPEECH = 5  # of the VAD's log-odds
SQUARES = 6  # of the embedding's squared length
EMBEDDING = 7  # fills the rest of the row

_COPY = 0.2  # of the usual distance between neighbouring blocks


def block_rows(embeddings: Floats, sizes: Ints, loudness: Floats, speech: Floats) -> Floats:
    """One row for each block, from its embedding, its mean loudness and its log-odds of being speech."""
    numbers, squares = np.arange(len(sizes)), np.sum(embeddings**2, axis=1)
    noise = 1 / sizes.astype(np.float32)
    distances = (squares[:, None] + squares - 2 * (embeddings @ embeddings.T)) / (noise[:, None] + noise)
    steps = np.maximum(distances[numbers, np.maximum(numbers - 1, 0)], 0)
    # Audio that is played again, as in a looped announcement, is no new evidence.
    copies = np.maximum(1, np.count_nonzero(distances < _COPY * np.median(steps), axis=1))
    # A block much quieter than its neighbours holds more of the room than of the voice.
    loudest = loudness.take(numbers[:, None] + np.arange(-3, 4), mode="clip").max(axis=1)
    trust = np.clip(loudness / (0.9 * loudest + 1e-3), 0.2, 1) ** 2
    jitter = np.log(steps / embeddings.shape[1] + 30)
    means = [np.ones(len(sizes)), 1 / copies, 1 / trust, jitter, loudness, speech, squares, embeddings]
    return np.asarray(np.column_stack(means) * (sizes * trust)[:, None], np.float32)


def centroids(rows: Floats) -> Floats:
    return rows[:, EMBEDDING:] / rows[:, WEIGHT, None]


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
