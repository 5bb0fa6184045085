"""Product codes: four bits for every four dimensions, two codes to a byte."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from voxseek.arrays import Bytes, Floats
from voxseek.jit import kernel
from voxseek.model.parts import Part

CENTROIDS = 16
GROUP = 4  # dimensions that share a code


@dataclass(frozen=True)
class Codec(Part, kind="search/codec"):
    """Byte `b` holds the code of group `2b` in its low half and of group `2b + 1` in its high half."""

    codebooks: NDArray[np.float16]  # [groups, GROUP, CENTROIDS]

    @property
    def code_bytes(self) -> int:
        return len(self.codebooks) // 2

    @cached_property
    def centroids(self) -> Floats:
        return np.ascontiguousarray(self.codebooks, np.float32)

    def encode(self, vectors: Floats) -> Bytes:
        """[n, V] -> [n, code_bytes]"""
        groups = np.ascontiguousarray(vectors, np.float32).reshape(len(vectors), len(self.codebooks), GROUP)
        codes = _nearest_codes(groups, self.centroids)
        return codes[:, 0::2] | (codes[:, 1::2] << 4)

    def decode(self, codes: Bytes) -> Floats:
        """[n, code_bytes] -> [n, V]"""
        vectors = np.empty((len(codes), len(self.codebooks) * GROUP), np.float32)
        _decode(np.array(codes[:, : self.code_bytes], order="C"), self.centroids, vectors)
        return vectors

    def products(self, vector: Floats) -> Floats:
        """[V] -> [code_bytes, 2, CENTROIDS], what each code adds to a dot product with `vector`."""
        products: Floats = np.einsum("gd,gdc->gc", vector.reshape(-1, GROUP), self.centroids)
        return products.reshape(self.code_bytes, 2, CENTROIDS)


def fit_codec(vectors: Floats, *, seed: int, rounds: int = 20) -> Codec:
    """Run k-means in each group of dimensions."""
    rng = np.random.default_rng(seed)
    codebooks = np.empty((vectors.shape[1] // GROUP, GROUP, CENTROIDS), np.float32)
    for group, codebook in enumerate(codebooks):
        points = np.array(vectors[:, group * GROUP : (group + 1) * GROUP], np.float32, order="C")
        codebook[:] = points[rng.choice(len(points), CENTROIDS, replace=len(points) < CENTROIDS)].T
        _refine(points, codebook, rounds)
    return Codec(codebooks.astype(np.float16))


@kernel
def _nearest(point: Floats, codebook: Floats) -> int:
    best, least = 0, np.float32(np.inf)
    for code in range(CENTROIDS):
        distance = np.float32(0)
        for axis in range(GROUP):
            gap = point[axis] - codebook[axis, code]
            distance += gap * gap
        best = code if distance < least else best
        least = min(least, distance)
    return best


@kernel
def _nearest_codes(groups: Floats, centroids: Floats) -> Bytes:
    codes = np.empty(groups.shape[:2], np.uint8)
    for row in range(len(groups)):
        for group in range(len(centroids)):
            codes[row, group] = _nearest(groups[row, group], centroids[group])
    return codes


@kernel
def _decode(codes: Bytes, centroids: Floats, vectors: Floats) -> None:
    for row in range(len(codes)):
        for group in range(len(centroids)):
            code = (codes[row, group >> 1] >> (4 * (group & 1))) & 15
            for axis in range(GROUP):
                vectors[row, group * GROUP + axis] = centroids[group, axis, code]


@kernel
def _refine(points: Floats, codebook: Floats, rounds: int) -> None:
    for _ in range(rounds):
        sums = np.zeros((GROUP, CENTROIDS), np.float32)
        counts = np.zeros(CENTROIDS, np.int64)
        for point in points:
            code = _nearest(point, codebook)
            counts[code] += 1
            for axis in range(GROUP):
                sums[axis, code] += point[axis]
        for code in range(CENTROIDS):
            if counts[code]:
                for axis in range(GROUP):
                    codebook[axis, code] = sums[axis, code] / counts[code]
