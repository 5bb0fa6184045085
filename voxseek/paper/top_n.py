"""Top-N Gaussian scoring of a large GMM, and EM on the top Gaussians for any kind of covariance."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voxseek.common.arrays import Floats, Ints
from voxseek.model.gmm import Gmm, moments
from voxseek.runtime.jit import kernel

_BATCH = 256  # frames whose scores stay in the processor's cache
_VARIANCE_FLOOR = 0.01


class Top(NamedTuple):
    """Each frame's likeliest Gaussians, best first."""

    gaussians: NDArray[np.int32]  # [T, N]
    log_joint: Floats  # [T, N], log of weight times density

    @property
    def log_likelihoods(self) -> Floats:
        best = self.log_joint[:, :1]
        return np.asarray(best[:, 0] + np.log(np.exp(np.maximum(self.log_joint - best, -60)).sum(axis=1)))

    @property
    def posteriors(self) -> Floats:
        return np.asarray(np.exp(np.maximum(self.log_joint - self.log_likelihoods[:, None], -30)))


@dataclass(frozen=True)
class TopNGmm(Gmm, kind="paper/mixture"):
    """A GMM so large that each frame is shared among its N likeliest Gaussians alone."""

    @cached_property
    def colouring(self) -> Floats:
        """[G, D, D]: L, where the covariance is L L'."""
        return np.linalg.cholesky(self.matrices).astype(np.float32)

    @cached_property
    def whitening(self) -> Floats:
        return np.linalg.inv(self.colouring).astype(np.float32)

    def top(self, points: Floats, count: int) -> Top:
        """Score every Gaussian by a matrix product, and keep each point's best."""
        top = empty_top(len(points), min(count, len(self.weights)))
        for first in range(0, len(points), _BATCH):
            batch = slice(first, first + _BATCH)
            _keep_best(self._by_frame(points[batch]), top.gaussians[batch], top.log_joint[batch])
        return top

    def best(self, points: Floats) -> Ints:
        batches = np.split(points, range(_BATCH, len(points), _BATCH))
        return np.concatenate([self._by_frame(batch).argmax(axis=1) for batch in batches])

    def refitted(self, points: Floats, covariance: str, *, top: int) -> "TopNGmm":
        """One round of EM on each point's `top` Gaussians, ending with the wanted kind of covariance."""
        size, dimension = self.means.shape
        totals = np.zeros((size, moments(points[:1], covariance).shape[1]))
        for batch in np.split(points, range(16 * _BATCH, len(points), 16 * _BATCH)):
            best = self.top(batch, top)
            totals += weighted_sums(moments(batch, covariance), best.gaussians, best.posteriors, size)

        # A Gaussian with few points leans on what it was: its mean as one point, its variances as D points.
        counts, sums, squared = np.hsplit(totals, [1, 1 + dimension])
        means = (sums + self.means) / (counts + 1)
        centres = sums / np.maximum(counts, 1e-9)
        before = np.diagonal(self.matrices, axis1=1, axis2=2)
        if covariance == "full":
            rows, columns = np.triu_indices(dimension)
            scatter = np.empty((size, dimension, dimension))
            upper = squared - sums[:, rows] * centres[:, columns]
            scatter[:, rows, columns] = scatter[:, columns, rows] = upper
            scatter += dimension * before[:, :, None] * np.eye(dimension)
            covariances = scatter / (counts[:, :, None] + dimension)
        else:
            scatter = squared - counts * centres**2
            own = (scatter + dimension * before) / (counts + dimension)
            pooled = scatter.sum(axis=0) / counts.sum()
            covariances = np.maximum(pooled if covariance == "global" else own, _VARIANCE_FLOOR)
        weights = (counts[:, 0] + 1) / (counts.sum() + size)
        return TopNGmm(weights.astype(np.float32), means.astype(np.float32), covariances.astype(np.float32))

    def _by_frame(self, points: Floats) -> Floats:
        """[T, G]: `log_joint` with each frame's scores side by side in memory."""
        return self.terms(points) @ self.coefficients.T


def each_gaussian(matrices: Floats, vectors: Floats) -> Floats:
    """Multiply vectors [n, G, D] by their Gaussians' matrices [G, D, D]."""
    return np.ascontiguousarray((vectors.transpose(1, 0, 2) @ matrices.transpose(0, 2, 1)).transpose(1, 0, 2))


def empty_top(points: int, count: int) -> Top:
    return Top(np.zeros((points, count), np.int32), np.full((points, count), -np.inf, np.float32))


@kernel
def insert(gaussian: int, score: float, gaussians: NDArray[np.int32], scores: Floats) -> None:
    """Put a score that beats the last of a sorted list in its place."""
    place = len(scores) - 1
    while place > 0 and scores[place - 1] < score:
        gaussians[place], scores[place] = gaussians[place - 1], scores[place - 1]
        place -= 1
    gaussians[place], scores[place] = gaussian, score


@kernel
def weighted_sums(values: Floats, gaussians: NDArray[np.int32], posteriors: Floats, size: int) -> Floats:
    """[G, V]: for each Gaussian, the sum of the frames' values [T, V] times its posteriors."""
    sums = np.zeros((size, values.shape[1]), np.float32)
    for t, row in enumerate(values):
        for k in range(gaussians.shape[1]):
            total, posterior = sums[gaussians[t, k]], posteriors[t, k]
            for v in range(len(row)):
                total[v] += posterior * row[v]
    return sums


@kernel
def _keep_best(log_joint: Floats, gaussians: NDArray[np.int32], scores: Floats) -> None:
    for t, row in enumerate(log_joint):
        kept, kept_scores = gaussians[t], scores[t]
        worst = kept_scores[-1]
        for g in range(len(row)):
            if row[g] > worst:
                insert(g, row[g], kept, kept_scores)
                worst = kept_scores[-1]
