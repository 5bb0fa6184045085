"""The network's side of a scan: the cosine of an embedding with neural prints, first with their sketches.

A sketch keeps two bits of each dimension, four dimensions to a byte, so it is scanned like product codes.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxseek.common.arrays import Bytes, Floats
from voxseek.model.fast_scan import dots_and_squares, read_only
from voxseek.model.lookup import Lookup

# The best four levels for a normal variable, and the outer edges between them, in standard deviations.
_LEVELS = np.array([-1.51, -0.453, 0.453, 1.51], np.float32)
_EDGE = np.float32(0.982)
_PAIRS = np.stack([np.tile(_LEVELS, 4), _LEVELS.repeat(4)])  # [2, 16], what each half byte stands for


def sketch_bytes(dimension: int) -> int:
    return -(-dimension // 4)


def sketches_of(prints: Bytes) -> Bytes:
    """[n, dimension] -> [n, sketch_bytes]. A print of zeros gives zeros."""
    values, (count, dimension) = prints.view(np.int8).astype(np.float32), prints.shape
    edges = _EDGE * np.sqrt(np.vecdot(values, values) / dimension)[:, None]
    levels = np.zeros((count, 4 * sketch_bytes(dimension)), np.uint8)
    for edge in (-edges, 0, edges):
        levels[:, :dimension] += values > edge
    return np.asarray(
        levels[:, 0::4] | levels[:, 1::4] << 2 | levels[:, 2::4] << 4 | levels[:, 3::4] << 6, np.uint8
    )


@dataclass(frozen=True)
class CosineQuery:
    embedding: Floats

    def rough(self, tiles: Bytes) -> Floats:
        """Phase 1: [tiles, sketch_bytes, width] -> [tiles * width] scores that order prints roughly."""
        return self._lookup.tile_sums(tiles, np.arange(tiles.shape[1])).astype(np.float32).ravel()

    def exact(self, prints: Bytes) -> Floats:
        """Phase 2: [n, dimension] -> [n] dot products of the embedding with the unit prints."""
        if prints.shape[1] != len(self.embedding):
            raise ValueError(f"The neural prints have {prints.shape[1]} dimensions.")
        largest = min(2**15 - 1, 2**24 // (len(self.embedding) + 1))  # Sums of products fit 32 bits.
        step = np.float32(np.abs(self.embedding).max(initial=1e-20) / largest)
        steps = np.rint(self.embedding / step).astype(np.int16)
        dots, squares = dots_and_squares(read_only(prints.view(np.int8)), steps)
        return np.asarray(dots * step / np.sqrt(squares))

    @cached_property
    def _lookup(self) -> Lookup:
        padded = np.pad(self.embedding, (0, -len(self.embedding) % 4)).astype(np.float32)
        return Lookup.of(padded.reshape(-1, 2, 2) @ _PAIRS, head_bytes=0)
