"""The default universal background model (UBM): top-N alignment, and Baum-Welch statistics."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from voxseek.common.arrays import Floats, Ints
from voxseek.features.frames import Frames
from voxseek.model.gmm import Gmm
from voxseek.model.interfaces import Alignment, Statistics, Ubm
from voxseek.model.network import FrameNetwork, patches_of
from voxseek.runtime.jit import kernel

_KEPT = 6  # Gaussians per frame
_SOFTENING = 0.5  # scales log-likelihoods, so that a frame shifted by noise keeps most of its Gaussians
_BATCH = 256


@dataclass(frozen=True)
class GmmUbm(Ubm, kind="default/mixture-with-network"):
    gmm: Gmm  # over the aligning features; at most 256 Gaussians
    network: FrameNetwork  # whose pooled outputs are the statistics' `extra`

    def align(self, frames: Frames) -> Alignment:
        return align(self.gmm, frames)

    def statistics(self, alignment: Alignment, chosen: Ints | None = None) -> Statistics:
        pooled = self.network.pooled(patches_of(alignment.frames, chosen))
        return replace(baum_welch(self.gmm, alignment, chosen), extra=pooled)


def align(gmm: Gmm, frames: Frames) -> Alignment:
    gaussians = np.empty((len(frames.index), _KEPT), np.int32)
    posteriors = np.empty((len(frames.index), _KEPT), np.float32)
    for first in range(0, len(frames.index), _BATCH):
        batch = slice(first, first + _BATCH)
        _likeliest(gmm.log_joint(frames.aligning[batch]), gaussians[batch], posteriors[batch])
    np.exp(posteriors, out=posteriors)
    posteriors /= posteriors @ np.ones((_KEPT, 1), np.float32)
    return Alignment(frames, gaussians, posteriors)


def baum_welch(gmm: Gmm, alignment: Alignment, chosen: Ints | None = None) -> Statistics:
    """The zeroth and first order statistics of the describing features."""
    describing = alignment.frames.describing
    chosen = np.arange(len(describing)) if chosen is None else chosen
    counts = np.zeros(len(gmm.weights), np.float32)
    sums = np.zeros((len(counts), describing.shape[1]), np.float32)
    _accumulate(describing, alignment.gaussians, alignment.posteriors, chosen, counts, sums)
    return Statistics(counts, sums, np.zeros(0, np.float32))


@kernel
def _likeliest(scores: Floats, gaussians: NDArray[np.int32], log_posteriors: Floats) -> None:
    """Each column's best rows. A key packs score and row, so that sorting is branch-free across columns."""
    size, count = scores.shape
    best = np.full((_KEPT, count), np.int32(-(2**31)))
    keys = np.empty(count, np.int32)
    for g in range(size):
        for t in range(count):
            keys[t] = np.int32(max(scores[g, t], np.float32(-2000)) * np.float32(4096)) * 256 + g
        for k in range(_KEPT):
            for t in range(count):
                held, key = best[k, t], keys[t]
                best[k, t], keys[t] = max(held, key), min(held, key)
    for t in range(count):
        top = scores[best[0, t] & 255, t]
        for k in range(_KEPT):
            gaussians[t, k] = best[k, t] & 255
            log_posteriors[t, k] = min(max(_SOFTENING * (scores[gaussians[t, k], t] - top), -30), 0)


@kernel
def _accumulate(
    features: Floats,
    gaussians: NDArray[np.int32],
    posteriors: Floats,
    chosen: Ints,
    counts: Floats,
    sums: Floats,
) -> None:
    for t in chosen:
        for k in range(gaussians.shape[1]):
            g, posterior = gaussians[t, k], posteriors[t, k]
            counts[g] += posterior
            for d in range(features.shape[1]):
                sums[g, d] += posterior * features[t, d]
