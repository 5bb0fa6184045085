"""Prints of people who do not exist, drawn from the distribution of the model's training prints.

Each is the sum of two random prints of the cohort, scaled about their mean and coded again. Such sums have
the cohort's covariance, on which other people's scores depend; prints spliced from pieces would lose it.
"""

from collections.abc import Iterator

import numpy as np

from voxseek.common.arrays import Bytes, Floats, Ints
from voxseek.model.ace import AceScorer
from voxseek.model.codec import CENTROIDS
from voxseek.model.prints import Head, codes_of, pack
from voxseek.runtime.jit import kernel

_BATCH = 32_768


def distractors(scorer: AceScorer, count: int, *, seed: int = 0) -> Iterator[Bytes]:
    """Batches of [n, print_bytes], `count` prints in all."""
    cohort = scorer.cohort
    codes, heads = codes_of(cohort.prints).copy(), np.array(cohort.head)
    blends = _blends(scorer.codec.centroids, scorer.codec.grouped(scorer.codec.decode(codes).mean(axis=0)))
    for one, other in parents(scorer, count, seed=seed):
        yield pack(_blended(codes, one, other, blends), Head(*(heads[:, one] + heads[:, other]) / 2))


def parents(scorer: AceScorer, count: int, *, seed: int = 0) -> Iterator[tuple[Ints, Ints]]:
    """For each batch of `distractors`, the two members of the cohort behind each print."""
    rng, members = np.random.default_rng(seed), len(scorer.cohort.prints)
    for first in range(0, count, _BATCH):
        one = rng.integers(members, size=min(_BATCH, count - first))
        yield one, (one + rng.integers(1, members, size=len(one))) % members


def _blends(centroids: Floats, means: Floats) -> Bytes:
    """[groups, 256]: for each pair of codes, the code of their scaled sum."""
    offsets = (centroids - means[:, :, None]) / np.float32(np.sqrt(2))
    sums = means[:, :, None, None] + offsets[:, :, :, None] + offsets[:, :, None, :]
    dots = sums.reshape(*centroids.shape[:2], CENTROIDS**2).transpose(0, 2, 1) @ centroids
    return np.asarray(np.argmax(2 * dots - (centroids**2).sum(axis=1)[:, None], axis=2), np.uint8)


@kernel
def _blended(codes: Bytes, one: Ints, other: Ints, blends: Bytes) -> Bytes:
    result = np.empty((len(one), codes.shape[1]), np.uint8)
    for n in range(len(one)):
        first, second = codes[one[n]], codes[other[n]]
        for at in range(codes.shape[1]):
            low = blends[2 * at, (first[at] & 15) << 4 | second[at] & 15]
            high = blends[2 * at + 1, first[at] & 240 | second[at] >> 4]
            result[n, at] = low | high << 4
    return result
