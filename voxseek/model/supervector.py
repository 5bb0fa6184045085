"""The GMM supervector: MAP-adapted means with channel compensation, joined to the network's embedding."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voxseek.common.arrays import Floats, Ints
from voxseek.common.component import Component
from voxseek.model.interfaces import Statistics
from voxseek.runtime.jit import kernel

ROOT_FLOOR = np.float32(0.01)  # keeps the square root of a pooled output from being steep at zero


@dataclass(frozen=True)
class MapAdaptation(Component, kind="default/adaptation"):
    """How far MAP adaptation moves each Gaussian's mean, whitened."""

    features: Ints  # [K], the describing features that it uses
    means: Floats  # [G, K]
    whiteners: Floats  # [G, K, K]
    own_share: Floats  # [K], how much of the voice's own mean comes off each feature
    relevance: float

    def offsets(self, statistics: Statistics) -> Floats:
        """[G * K]"""
        counts, sums = statistics.counts, statistics.sums[:, self.features]
        own = self.own_share * (sums.sum(axis=0) - counts @ self.means) / max(float(counts.sum()), 1)
        shifts = (sums - counts[:, None] * (self.means + own)) / (counts[:, None] + self.relevance)
        return np.asarray(self.whiteners @ shifts[:, :, None], np.float32).ravel()


@dataclass(frozen=True)
class ChannelCompensation(Component, kind="default/compensation"):
    """Soft nuisance attribute projection: takes off the mean, and rescales some orthogonal directions."""

    centre: Floats  # [n]
    directions: NDArray[np.int8]  # [k, n]
    changes: Floats  # [k], each direction's scale less 1, over its squared length

    def applied(self, offsets: Floats) -> Floats:
        return _rescaled(offsets - self.centre, self.directions, self.changes)


@dataclass(frozen=True)
class EmbeddingLayer(Component, kind="default/embedding-with-spreads"):
    centre: Floats  # [2H]
    projection: Floats  # [2H, E]

    def of(self, pooled: Floats) -> Floats:
        return (pooled_statistics(pooled[:-1] / max(float(pooled[-1]), 1)) - self.centre) @ self.projection


@dataclass(frozen=True)
class Supervector(Component, kind="default/supervector"):
    adaptation: MapAdaptation
    compensation: ChannelCompensation
    embedding: EmbeddingLayer
    embedding_share: float  # of the vector's energy, and so of a score

    def vector(self, statistics: Statistics) -> Floats:
        offsets = self.compensation.applied(self.adaptation.offsets(statistics))
        embedded = self.embedding.of(statistics.extra)
        return np.concatenate(
            [_with_energy(offsets, 1 - self.embedding_share), _with_energy(embedded, self.embedding_share)]
        )


def pooled_statistics(moments: Floats) -> Floats:
    """[..., 2H]: from the outputs' means and mean squares to the roots of their means and variances."""
    width = moments.shape[-1] // 2
    means, squares = moments[..., :width], moments[..., width:]
    variances = np.maximum(squares - means * means, 0)
    return np.asarray(np.sqrt(np.concatenate([means, variances], axis=-1) + ROOT_FLOOR), np.float32)


def _with_energy(vector: Floats, energy: float) -> Floats:
    return vector * np.float32(np.sqrt(energy / (float(vector @ vector) + 1e-20)))


@kernel
def _rescaled(vector: Floats, directions: NDArray[np.int8], changes: Floats) -> Floats:
    """Four directions at a time share each load of the vector and each store of the result."""
    result, last = vector.copy(), len(directions) - 1
    for k in range(0, len(directions), 4):
        a, b = directions[k], directions[min(k + 1, last)]
        c, d = directions[min(k + 2, last)], directions[min(k + 3, last)]
        on_a = on_b = on_c = on_d = np.float32(0)
        for n in range(len(vector)):
            on_a += np.float32(a[n]) * vector[n]
            on_b += np.float32(b[n]) * vector[n]
            on_c += np.float32(c[n]) * vector[n]
            on_d += np.float32(d[n]) * vector[n]
        scales = np.zeros(4, np.float32)
        for step in range(min(4, len(directions) - k)):
            scales[step] = changes[k + step]
        on_a, on_b, on_c, on_d = on_a * scales[0], on_b * scales[1], on_c * scales[2], on_d * scales[3]
        for n in range(len(vector)):
            first = on_a * np.float32(a[n]) + on_b * np.float32(b[n])
            result[n] += first + on_c * np.float32(c[n]) + on_d * np.float32(d[n])
    return result
