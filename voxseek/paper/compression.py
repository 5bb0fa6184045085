"""Vector quantisation of a GMM: 4-bit weights, a codeword for most means, 4-bit coefficients for the rest.

frames, step   two float32: the sum of the counts, and the step of the 4-bit coefficients
levels         4 bits a Gaussian: its count, in half octaves below the largest; 0 for none
flags          1 bit a Gaussian: whether it has coefficients in place of a codeword
means          heaviest Gaussian first, so that pruning reads only the start
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxseek.common.arrays import Bytes, Floats, Ints
from voxseek.common.component import Component
from voxseek.errors import InvalidInput
from voxseek.paper.adaptation import WhitenedStats
from voxseek.paper.tree import grow_tree
from voxseek.runtime.jit import kernel

_HEADER = 8
_STEP = 0.335  # standard deviations: the best uniform quantiser of a normal variable with 16 levels
_SHARES = np.append(0, 2 ** (np.arange(-14, 1) / 2)).astype(np.float32)
_BATCH = 16  # means whose distances to all the codewords stay in the processor's cache


@dataclass(frozen=True)
class GmmCodec(Component, kind="paper/codec"):
    words: Floats  # [W, D], whitened offsets from the background's means; at most 65,536
    gaussians: int  # a multiple of 8
    fine: int  # how many of them get coefficients
    relevance: float

    @property
    def size(self) -> int:
        return self.leading_bytes(self.gaussians)

    def leading_bytes(self, count: int) -> int:
        """How many bytes are sure to hold the `count` heaviest Gaussians."""
        fine = min(count, self.fine)
        return self._means_at + fine * (len(self.words[0]) // 2) + (count - fine) * 2

    def encode(self, stats: WhitenedStats) -> bytes:
        counts, offsets = stats.counts[0], stats.offsets(self.relevance)[0]
        octaves = np.log2(np.maximum(counts, 1e-20) / max(counts.max(), 1e-9))
        levels = np.clip(np.rint(15 + 2 * octaves), 0, 15).astype(np.uint8)
        words = np.zeros(self.gaussians, "<u2")
        words[levels > 0] = self._nearest(offsets[levels > 0])

        harm = (levels > 0) * counts * ((offsets - self.words[words]) ** 2).sum(axis=1)
        fine = np.zeros(self.gaussians, bool)
        fine[np.argsort(-harm, kind="stable")[: self.fine]] = True
        step = _STEP * np.sqrt(np.sum(offsets[fine] ** 2) / max(1, offsets[fine].size)) + 1e-9
        entries = _nibbles(np.clip(np.floor(offsets / step) + 8, 0, 15).astype(np.uint8))
        entries[~fine, :2] = words[~fine, None].view(np.uint8)
        used = fine[:, None] | (np.arange(entries.shape[1]) < 2)
        order = np.argsort(15 - levels, kind="stable")
        header = np.array([counts.sum(), step], "<f4")
        parts = header, _nibbles(levels), np.packbits(fine, bitorder="little"), entries[order][used[order]]
        return b"".join(part.tobytes() for part in parts)

    def decode(self, codes: Bytes) -> WhitenedStats:
        """[n, size] -> the statistics that would give these GMMs."""
        frames, steps = floats_in(codes[:, :_HEADER]).T
        if not ((frames >= 0) & (frames < 1e9) & (steps >= 0) & (steps < 1e3)).all():
            raise InvalidInput("This speaker model is damaged.")
        counts = np.zeros((len(codes), self.gaussians), np.float32)
        offsets = np.zeros((*counts.shape, self.words.shape[1]), np.float32)
        for n, code in enumerate(np.array(codes[:, _HEADER:])):
            gaussians, shares, values = _unpacked(code, steps[n], self.words, self.gaussians, self.gaussians)
            counts[n, gaussians] = frames[n] * shares / max(shares.sum(), 1e-9)
            offsets[n, gaussians] = values
        return WhitenedStats(counts, offsets * (counts + np.float32(self.relevance))[:, :, None])

    def ratios(self, codes: Bytes, offsets: Floats, biases: Floats, count: int) -> Floats:
        """Top-1 E-ACE of each code's `count` heaviest Gaussians under one target, against the background."""
        steps = floats_in(codes[:, :_HEADER])[:, 1].copy()
        bodies = np.array(codes[:, _HEADER : self.leading_bytes(count)], order="C")
        return _ratios(bodies, steps, self.words, offsets, biases, count)

    @property
    def _means_at(self) -> int:
        return _HEADER + self.gaussians // 2 + self.gaussians // 8

    @cached_property
    def _search_table(self) -> Floats:
        return np.vstack([self.words.T, -(self.words**2).sum(axis=1) / 2])

    def _nearest(self, offsets: Floats) -> Ints:
        extended = np.pad(offsets, ((0, 0), (0, 1)), constant_values=1)
        batches = np.split(extended, range(_BATCH, len(extended), _BATCH))
        return np.concatenate([(batch @ self._search_table).argmax(axis=1) for batch in batches])


def fit_codebook(offsets: Floats, size: int, rng: np.random.Generator) -> Floats:
    """The centres of a VQ-tree's leaves: plain k-means would take hours for so many words."""
    leaves, _ = grow_tree(offsets, size, rng).descend(offsets)
    _, leaves, counts = np.unique(leaves, return_inverse=True, return_counts=True)
    sums = np.column_stack([np.bincount(leaves, column) for column in offsets.T])
    return np.asarray(sums / counts[:, None], np.float32)


def floats_in(columns: Bytes) -> Floats:
    """[n, 4 k] bytes -> [n, k] floats."""
    return np.array(columns, order="C").view("<f4")


def _nibbles(values: Bytes) -> Bytes:
    return np.asarray(values[..., ::2] | values[..., 1::2] << 4)


@kernel
def _unpacked(body: Bytes, step: float, words: Floats, size: int, count: int) -> tuple[Ints, Floats, Floats]:
    """The heaviest Gaussians with their relative counts and offsets. Safe on any content."""
    levels = np.empty(size, np.uint8)
    places = np.zeros(17, np.int64)
    for g in range(size):
        levels[g] = body[g >> 1] >> 4 * (g & 1) & 15
        places[16 - levels[g]] += 1
    places = np.cumsum(places)
    count = min(count, places[15])
    order = np.empty(size, np.int64)
    for g in range(size):
        order[places[15 - levels[g]]] = g
        places[15 - levels[g]] += 1

    dimension = words.shape[1]
    shares, offsets = np.empty(count, np.float32), np.empty((count, dimension), np.float32)
    at = size // 2 + size // 8
    for n in range(count):
        g = order[n]
        fine = body[size // 2 + (g >> 3)] >> (g & 7) & 1
        length = dimension // 2 if fine else 2
        if at + length > len(body):
            return order[:n], shares[:n], offsets[:n]
        if fine:
            for d in range(dimension):
                offsets[n, d] = ((body[at + (d >> 1)] >> 4 * (d & 1) & 15) - 7.5) * step
        else:
            word = min(body[at] + 256 * body[at + 1], len(words) - 1)
            for d in range(dimension):
                offsets[n, d] = words[word, d]
        shares[n] = _SHARES[levels[g]]
        at += length
    return order[:count], shares, offsets


@kernel
def _ratios(
    bodies: Bytes, steps: Floats, words: Floats, target: Floats, biases: Floats, count: int
) -> Floats:
    ratios = np.empty(len(bodies), np.float32)
    for row, body in enumerate(bodies):
        gaussians, shares, offsets = _unpacked(body, steps[row], words, len(biases), count)
        total = 0.0
        for n, g in enumerate(gaussians):
            score = biases[g]
            for d in range(offsets.shape[1]):
                score += offsets[n, d] * target[g, d]
            total += shares[n] * score
        ratios[row] = total / max(shares.sum(), 1e-9)
    return ratios
