"""Product quantisation (PQ): four bits for each group of up to four dimensions, two codes to a byte."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from voxseek.common.arrays import Bytes, Floats, Ints
from voxseek.common.component import Component
from voxseek.runtime.jit import kernel

CENTROIDS = 16
GROUP = 4

# By the number of codes that four Gaussian dimensions get: the share of their variance that is lost.
_LOSS = {0: 1.0, 1: 0.34, 2: 0.11, 4: 0.01}


@dataclass(frozen=True)
class Codec(Component, kind="search/codec"):
    """Byte `b` holds the code of group `2b` in its low half and of group `2b + 1` in its high half.

    Rounding to centroids shrinks a vector, and coarse groups more than fine ones. That would shift their
    shares of a score, so each group is stretched back. The bytes with most energy come first.
    """

    dimension: int
    layout: NDArray[np.int32]  # [groups, GROUP], each group's dimensions; `dimension` marks an unused place
    codebooks: NDArray[np.float16]  # [groups, GROUP, CENTROIDS], stretched
    stretches: Floats  # [groups]

    @property
    def code_bytes(self) -> int:
        return len(self.layout) // 2

    @cached_property
    def centroids(self) -> Floats:
        return np.ascontiguousarray(self.codebooks, np.float32)

    def grouped(self, vector: Floats) -> Floats:
        """[dimension] -> [groups, GROUP]"""
        return np.append(vector, 0).astype(np.float32).take(self.layout)

    def encode(self, vector: Floats) -> Bytes:
        """[dimension] -> [code_bytes]"""
        codes = _nearest_codes(self.grouped(vector) * self.stretches[:, None], self.centroids)
        return np.asarray(codes[0::2] | (codes[1::2] << 4), np.uint8)

    def decode(self, codes: Bytes) -> Floats:
        """[n, code_bytes] -> [n, dimension]"""
        vectors = np.zeros((len(codes), self.dimension), np.float32)
        _decode(np.array(codes, order="C"), self.layout, self.centroids, vectors)
        return vectors

    def products(self, vector: Floats) -> Floats:
        """[dimension] -> [code_bytes, 2, CENTROIDS], what each code adds to a dot product with `vector`."""
        products: Floats = np.einsum("gd,gdc->gc", self.grouped(vector), self.centroids)
        return products.reshape(self.code_bytes, 2, CENTROIDS)


def fit_codec(vectors: Floats, *, code_bytes: int, seed: int, rounds: int = 15) -> Codec:
    """Share out at most `code_bytes` among the dimensions, and run k-means in each group."""
    rng = np.random.default_rng(seed)
    count, dimension = vectors.shape
    layout = _layout(np.einsum("nd,nd->d", vectors, vectors) / count, 2 * code_bytes)
    codebooks = np.empty((len(layout), GROUP, CENTROIDS), np.float32)
    stretches = np.ones(len(layout), np.float32)
    for group, (places, codebook) in enumerate(zip(layout, codebooks, strict=True)):
        points = np.zeros((GROUP, count), np.float32)
        points[places < dimension] = vectors[:, places[places < dimension]].T
        codebook[:] = points[:, rng.choice(count, CENTROIDS, replace=count < CENTROIDS)]
        for _ in range(rounds):
            sizes = _move_centroids(points, codebook)
        if kept := (codebook**2).sum(axis=0) @ sizes:
            stretches[group] = (points**2).sum() / kept
    return Codec(dimension, layout, (codebooks * stretches[:, None, None]).astype(np.float16), stretches)


def _layout(energy: Floats, budget: int) -> NDArray[np.int32]:
    """Give each next code to the four neighbouring dimensions where it saves most energy."""
    dimension = len(energy)
    quartets = np.minimum(np.arange(dimension + -dimension % GROUP), dimension).reshape(-1, GROUP)
    energy = np.append(energy, np.float32(0))
    stakes = energy[quartets].sum(axis=1)
    costs = np.diff(list(_LOSS))
    worth = np.outer(-np.diff(list(_LOSS.values())) / costs, stakes)
    steps, owners = np.divmod(np.argsort(-worth, axis=None, kind="stable"), len(stakes))
    bought = np.cumsum(costs[steps]) <= budget
    shares: Ints = np.bincount(owners[bought], costs[steps[bought]], len(stakes)).astype(np.int64)
    layout = np.full((shares.sum() + shares.sum() % 2, GROUP), dimension, np.int32)
    for quartet, share, stop in zip(quartets, shares, np.cumsum(shares), strict=True):
        if share:
            layout[stop - share : stop, : GROUP // share] = quartet.reshape(share, -1)
    pairs = layout.reshape(-1, 2, GROUP)
    return pairs[np.argsort(-energy[pairs].sum(axis=(1, 2)), kind="stable")].reshape(-1, GROUP)


@kernel
def _nearest_codes(groups: Floats, centroids: Floats) -> Bytes:
    codes = np.empty(len(groups), np.uint8)
    distances = np.empty(CENTROIDS, np.float32)
    for group in range(len(groups)):
        distances[:] = 0
        for axis in range(GROUP):
            for code in range(CENTROIDS):
                distances[code] += (groups[group, axis] - centroids[group, axis, code]) ** 2
        nearest = 0
        for code in range(1, CENTROIDS):
            nearest = code if distances[code] < distances[nearest] else nearest
        codes[group] = nearest
    return codes


@kernel
def _decode(codes: Bytes, layout: NDArray[np.int32], centroids: Floats, vectors: Floats) -> None:
    for row in range(len(codes)):
        for group in range(len(layout)):
            code = (codes[row, group >> 1] >> (4 * (group & 1))) & 15
            for axis in range(GROUP):
                if layout[group, axis] < vectors.shape[1]:
                    vectors[row, layout[group, axis]] = centroids[group, axis, code]


@kernel
def _move_centroids(points: Floats, codebook: Floats) -> Ints:
    """One round of k-means on [GROUP, n] points, laid out so to vectorise. Returns the clusters' sizes."""
    count = points.shape[1]
    least, codes = np.full(count, np.inf, np.float32), np.zeros(count, np.int32)
    for code in range(CENTROIDS):
        centroid = codebook[:, code].copy()
        for n in range(count):
            distance = np.float32(0)
            for axis in range(GROUP):
                distance += (points[axis, n] - centroid[axis]) ** 2
            codes[n] = code if distance < least[n] else codes[n]
            least[n] = min(least[n], distance)
    sums, sizes = np.zeros((CENTROIDS, GROUP), np.float32), np.zeros(CENTROIDS, np.int64)
    for n in range(count):
        sizes[codes[n]] += 1
        for axis in range(GROUP):
            sums[codes[n], axis] += points[axis, n]
    for code in range(CENTROIDS):
        if sizes[code]:
            for axis in range(GROUP):
                codebook[axis, code] = sums[code, axis] / sizes[code]
    return sizes
