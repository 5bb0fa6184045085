"""Choosing the best of many scores."""

import numpy as np

from voxseek.common.arrays import Floats, Ints, Mask

_SAMPLE = 8192


def best_of(scores: Floats, count: int, allowed: Mask | None = None) -> Ints:
    """The positions of the `count` best allowed scores, ascending. A tie goes to the lower position."""
    if count <= 0:
        return np.zeros(0, np.int64)
    if allowed is None:
        allowed = np.ones(len(scores), np.bool_)
    candidates = _likely(scores, count, allowed)
    if len(candidates) <= count:
        return candidates
    values = scores[candidates]
    least = np.partition(values, -count)[-count]
    kept = values >= least
    surplus = np.count_nonzero(kept) - count
    if surplus > 0:
        kept[np.flatnonzero(values == least)[-surplus:]] = False
    return np.compress(kept, candidates)


def _likely(scores: Floats, count: int, allowed: Mask) -> Ints:
    """Positions that include the best. A threshold set a little low on a sample spares most of the work."""
    stride = len(scores) // _SAMPLE | 1
    sample = scores[::stride][allowed[::stride]]
    expected = count / stride
    rank = int(expected + 4 * expected**0.5) + 4
    if stride > 1 and rank < len(sample):
        passing = scores >= np.partition(sample, -rank)[-rank]
        passing &= allowed
        candidates = np.flatnonzero(passing)
        if len(candidates) >= count:
            return candidates
    return np.flatnonzero(allowed)
