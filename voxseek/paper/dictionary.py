"""The dictionary of acoustic events: Gaussians that are often confused share a symbol."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from voxseek.common.arrays import Doubles, Ints


def confusion_matrix(top: NDArray[np.int32], size: int) -> Ints:
    """[G, G]: how often Gaussian j was among a frame's top ones when i was the best."""
    pairs = top[:, :1].astype(np.int64) * size + top
    return np.bincount(pairs.ravel(), minlength=size * size).reshape(size, size)


def dictionaries(confusion: Ints, sizes: Sequence[int], *, pruning: int) -> Ints:
    """[sizes, G]: each Gaussian's symbol in a dictionary of each size.

    Gaussians that were never best more than `pruning` times are out of vocabulary: their symbol is the size.
    The most confused classes merge first, the smallest among equals. Confusion is a rate, the count over the
    product of the two classes' frames: plain counts would draw nearly every Gaussian into one class.
    """
    kept = np.flatnonzero(np.diagonal(confusion) > pruning)
    among = confusion[np.ix_(kept, kept)]
    frames = np.diagonal(among).astype(np.float64)
    rates: Doubles = (among + among.T) / np.outer(frames, frames)
    np.fill_diagonal(rates, -np.inf)
    best = rates.max(axis=1, initial=-np.inf)
    classes, members = np.arange(len(kept)), np.ones(len(kept))

    symbols = np.repeat(np.array(sizes)[:, None], len(confusion), axis=1)
    for row in np.argsort(sizes)[::-1]:
        while np.count_nonzero(members) > sizes[row]:
            into, other = _most_confused(rates, best, members)
            stale = np.flatnonzero((members > 0) & ((rates[into] == best) | (rates[other] == best)))
            merged = np.average(rates[[into, other]], axis=0, weights=frames[[into, other]])
            merged = np.minimum(merged, best)  # Rounding must not lift a mean above a row's best.
            rates[into] = rates[:, into] = merged
            rates[other] = rates[:, other] = -np.inf
            best[stale] = rates[stale].max(axis=1)
            members[into], members[other] = members[into] + members[other], 0
            frames[into] += frames[other]
            classes[classes == other] = into
        symbols[row, kept] = np.unique(classes, return_inverse=True)[1]
    return symbols


def _most_confused(rates: Doubles, best: Doubles, members: Doubles) -> tuple[int, int]:
    rows = np.flatnonzero(best == best.max())
    firsts, seconds = np.nonzero(rates[rows] == best[rows, None])
    smallest = np.argmin(members[rows[firsts]] + members[seconds])
    return int(rows[firsts[smallest]]), int(seconds[smallest])
