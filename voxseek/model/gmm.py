"""The Gaussian mixture model (GMM) of both recipes, and its training by expectation-maximisation (EM)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxseek.common.arrays import Doubles, Floats
from voxseek.common.component import Component

COVARIANCES = ("global", "diagonal", "full")

_BATCH = 4096


@dataclass(frozen=True)
class Gmm(Component, kind="default/gmm"):
    weights: Floats  # [G]
    means: Floats  # [G, D]
    covariances: Floats  # global [D], diagonal [G, D] or full [G, D, D]

    @property
    def covariance(self) -> str:
        return COVARIANCES[self.covariances.ndim - 1]

    @cached_property
    def matrices(self) -> Doubles:
        """[G, D, D], whatever the kind of covariance."""
        if self.covariance == "full":
            return self.covariances.astype(np.float64)
        return np.broadcast_to(self.covariances, self.means.shape)[:, :, None] * np.eye(self.means.shape[1])

    @cached_property
    def precisions(self) -> Doubles:
        return np.asarray(np.linalg.inv(self.matrices), np.float64)

    @cached_property
    def coefficients(self) -> Floats:
        """[G, terms]: the log of a Gaussian's weight times its density is linear in a point's `terms`."""
        if self.covariance == "full":
            rows, columns = np.triu_indices(self.means.shape[1])
            linear = np.matvec(self.precisions, self.means)
            quadratic = self.precisions[:, rows, columns] * np.where(rows == columns, 1, 2)
            at_zero = np.vecdot(linear, self.means) + np.linalg.slogdet(2 * np.pi * self.matrices)[1]
        else:
            precisions = 1 / self.covariances
            linear = self.means * precisions
            quadratic = precisions if self.covariance == "diagonal" else np.ones((len(linear), 1))
            at_zero = (self.means**2 * precisions + np.log(2 * np.pi * self.covariances)).sum(axis=1)
        constant = np.log(np.maximum(self.weights, 1e-30)) - at_zero / 2
        return np.hstack([constant[:, None], linear, -quadratic / 2], dtype=np.float32)

    def terms(self, points: Floats) -> Floats:
        """[n, terms]. Under a global covariance, one column holds all the squares."""
        if self.covariance == "global":
            return _with_squares(points, (points**2 / self.covariances).sum(axis=1, keepdims=True))
        return moments(points, self.covariance)

    def log_joint(self, points: Floats) -> Floats:
        """[G, n]: the log of each Gaussian's weight times its density at each of `points` [n, D]."""
        return self.coefficients @ self.terms(points).T


def moments(points: Floats, covariance: str) -> Floats:
    """Each point as 1, itself, and its squares or, for a full covariance, its pairwise products."""
    if covariance != "full":
        return _with_squares(points, points * points)
    rows, columns = np.triu_indices(points.shape[1])
    return _with_squares(points, points[:, rows] * points[:, columns])


def em_step(gmm: Gmm, points: Floats, *, floor: Floats | float) -> Gmm:
    """One round on a diagonal GMM. No variance falls below `floor`, and an unused Gaussian stays put."""
    totals = np.zeros((len(gmm.weights), 1 + 2 * points.shape[1]))
    for first in range(0, len(points), _BATCH):
        batch = points[first : first + _BATCH]
        posteriors = gmm.log_joint(batch)
        posteriors -= posteriors.max(axis=0)
        np.exp(np.maximum(posteriors, -40, out=posteriors), out=posteriors)  # Subnormal numbers are slow.
        totals += posteriors @ (gmm.terms(batch) / posteriors.sum(axis=0)[:, None])
    counts = np.maximum(totals[:, :1], 1e-3)
    means, squares = np.hsplit(totals[:, 1:] / counts, 2)
    used = counts > 1e-3
    return Gmm(
        (counts[:, 0] / counts.sum()).astype(np.float32),
        np.where(used, means, gmm.means).astype(np.float32),
        np.where(used, np.maximum(squares - means**2, floor), gmm.covariances).astype(np.float32),
    )


def fit_gmm(points: Floats, size: int, *, rng: np.random.Generator, rounds: int = 20) -> Gmm:
    """Start from random points. The first half of the rounds see a quarter of the data, which is enough."""
    spread = points.var(axis=0) + np.float32(1e-6)
    starts = points[rng.choice(len(points), size, replace=False)]
    gmm = Gmm(np.full(size, 1 / size, np.float32), starts, np.tile(spread, (size, 1)))
    for step in range(rounds):
        gmm = em_step(gmm, points[step % 4 :: 4] if step < rounds // 2 else points, floor=0.01 * spread)
    return gmm


def _with_squares(points: Floats, squares: Floats) -> Floats:
    return np.ascontiguousarray(np.hstack([np.ones((len(points), 1), np.float32), points, squares]))
