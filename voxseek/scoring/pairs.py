"""Cosines between all the prints of a sample that changes a little at a time."""

import threading

import numpy as np

from voxseek.common.arrays import Bytes, Floats
from voxseek.model.interfaces import Scorer

_AT_ONCE = 128
_MOST_DIMENSIONS = 8192  # Longer vectors are thinned, which bounds time and memory.
# Vectors of whole numbers and of this length have exact products in 32-bit floats, in any order of summing.
# So the result does not depend on which prints were seen before.
_LENGTH = np.float32(2048)


class Pairs:
    """Remembers the last sample, and works only on the prints that are new to it. Thread-safe."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self._rows: dict[bytes, int] = {}
        self._vectors: Floats = np.zeros((0, 0), np.float32)
        self._products: Floats = np.zeros((0, 0), np.float32)
        self._lock = threading.Lock()

    def cosines(self, prints: Bytes) -> Floats:
        """[n, print_bytes] -> [n, n]"""
        contents = [row.tobytes() for row in prints]
        with self._lock:
            self._hold(dict(zip(contents, prints, strict=True)))
            rows = np.array([self._rows[content] for content in contents])
            return np.asarray(self._products.take(rows, axis=0).take(rows, axis=1) / _LENGTH**2)

    def _hold(self, prints: dict[bytes, Bytes]) -> None:
        kept = {content: row for content, row in self._rows.items() if content in prints}
        if len(prints) > len(self._vectors):
            size = 1 << (len(prints) - 1).bit_length()
            dimension = self._whole(next(iter(prints.values()))[None]).shape[1]
            kept, self._vectors = {}, np.zeros((size, dimension), np.float32)
        self._rows = kept
        new = [content for content in prints if content not in kept]
        free = sorted(set(range(len(prints))) - set(kept.values()))[: len(new)]
        for first in range(0, len(new), _AT_ONCE):
            some = slice(first, first + _AT_ONCE)
            self._vectors[free[some]] = self._whole(np.array([prints[content] for content in new[some]]))
        if len(new) > len(kept):
            self._products = self._vectors @ self._vectors.T
        elif new:
            self._products[:, free] = columns = self._vectors @ self._vectors[free].T
            self._products[free] = columns.T
        self._rows = kept | dict(zip(new, free, strict=True))

    def _whole(self, prints: Bytes) -> Floats:
        vectors = self.scorer.vectors(prints)
        whole: Floats = np.rint(vectors[:, :: vectors.shape[1] // _MOST_DIMENSIONS + 1] * _LENGTH)
        return whole
