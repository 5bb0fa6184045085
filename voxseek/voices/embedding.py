"""Speaker embeddings of blocks: a linear discriminant (LDA) projection of pooled Baum-Welch statistics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from voxseek.common.arrays import Floats, Ints
from voxseek.common.component import Component
from voxseek.model.interfaces import Alignment
from voxseek.runtime.jit import kernel
from voxseek.voices.blocks import Blocks

_BATCH = 64  # blocks whose sums fit in the processor's cache


@dataclass(frozen=True)
class Pooling(Component, kind="voices/pooling"):
    """Sums residuals over classes of Gaussians: a block is too short to fill each Gaussian."""

    means: Floats  # [G, D]
    classes: Ints  # [G], from 0 to C - 1

    def sums(self, alignment: Alignment, edges: Ints) -> Floats:
        """[B, C + 1, D] for the frames between `edges`. The last row sums the residuals' sizes."""
        sums = np.zeros((len(edges) - 1, self.classes.max() + 2, self.means.shape[1]), np.float32)
        features = alignment.frames.describing
        _pool(features, alignment.gaussians, alignment.posteriors, edges, self.means, self.classes, sums)
        return sums


@dataclass(frozen=True)
class BlockEmbedding(Component, kind="voices/space"):
    pooling: Pooling
    axes: NDArray[np.float16]  # [(C + 1) * D, R], most telling first, each scaled to a peak of 1
    scales: Floats  # [R]
    centre: Floats  # [R]

    def embed(self, blocks: Blocks) -> Floats:
        """[B, R]. The mean of several blocks' embeddings, weighted by size, is that of their union."""
        projected = []
        for first in range(0, len(blocks.sizes), _BATCH):
            sums = self.pooling.sums(blocks.alignment, blocks.edges[first : first + _BATCH + 1])
            projected.append(sums.reshape(len(sums), -1) @ self._projection)
        return np.asarray(np.concatenate(projected) / blocks.sizes[:, None].astype(np.float32) - self.centre)

    @cached_property
    def _projection(self) -> Floats:
        return np.asarray(self.axes * self.scales, np.float32)


@kernel
def _pool(
    features: Floats,
    gaussians: NDArray[np.int32],
    posteriors: Floats,
    edges: Ints,
    means: Floats,
    classes: Ints,
    sums: Floats,
) -> None:
    for block in range(len(sums)):
        for t in range(edges[block], edges[block + 1]):
            frame = features[t]
            for k in range(gaussians.shape[1]):
                posterior = posteriors[t, k]
                if posterior < 0.02:
                    break
                mean, row = means[gaussians[t, k]], sums[block, classes[gaussians[t, k]]]
                for d in range(len(frame)):
                    row[d] += posterior * (frame[d] - mean[d])
            mean, row = means[gaussians[t, 0]], sums[block, -1]
            for d in range(len(frame)):
                row[d] += abs(frame[d] - mean[d])
