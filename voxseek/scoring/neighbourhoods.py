"""Sorts many vectors into small batches, such that near neighbours share a batch."""

from collections.abc import Iterator

import numpy as np

from voxseek.common.arrays import Floats, Ints, Mask

_BATCH = 512
_NEIGHBOURS = 4
_ROWS_AT_ONCE, _COLUMNS_AT_ONCE = 1024, 4096


def neighbourhoods(vectors: Floats, targets: Mask) -> Iterator[Ints]:
    """Batches of positions. Every vector looks for its neighbours among the `targets`."""
    nearest, products = _nearest(vectors, np.flatnonzero(targets))
    order = np.argsort(-products, axis=None, kind="stable")
    clusters = [[position] for position in range(len(vectors))]
    for one, other in zip((order // _NEIGHBOURS).tolist(), nearest.ravel()[order].tolist(), strict=True):
        small, large = sorted((clusters[one], clusters[other]), key=len)
        if small is not large and len(small) + len(large) <= _BATCH:
            large += small
            for position in small:
                clusters[position] = large
    batch: list[int] = []
    for position, cluster in enumerate(clusters):
        if cluster[0] == position and len(cluster) > 1:
            if len(batch) + len(cluster) > _BATCH:
                yield np.sort(batch)
                batch = []
            batch += cluster
    if batch:
        yield np.sort(batch)


def _nearest(vectors: Floats, targets: Ints) -> tuple[Ints, Floats]:
    """Each vector's best target in each of a few random shares. That is far cheaper than its best few."""
    nearest = np.tile(np.arange(len(vectors))[:, None], _NEIGHBOURS)
    best = np.full(nearest.shape, -np.inf, np.float32)
    pieces = _NEIGHBOURS * -(-len(targets) // (_NEIGHBOURS * _COLUMNS_AT_ONCE))
    shuffled = np.random.default_rng(0).permutation(targets)
    for number, columns in enumerate(np.array_split(shuffled, min(pieces, len(targets)))):
        share, piece = number % _NEIGHBOURS, vectors[columns]
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            products = vectors[start : start + _ROWS_AT_ONCE] @ piece.T
            own = np.flatnonzero((columns >= start) & (columns < start + len(products)))
            products[columns[own] - start, own] = -np.inf
            found = products.argmax(axis=1)
            scores = products[np.arange(len(products)), found]
            better = np.flatnonzero(scores > best[start : start + len(products), share])
            nearest[start + better, share], best[start + better, share] = (
                columns[found[better]],
                scores[better],
            )
    return nearest, best
