"""Gaussian mixtures with diagonal covariances, and their training by expectation-maximisation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxseek.common.arrays import Floats
from voxseek.common.component import Component

_BATCH = 4096


@dataclass(frozen=True)
class Gmm(Component, kind="default/gmm"):
    weights: Floats  # [G]
    means: Floats  # [G, D]
    variances: Floats  # [G, D]

    @cached_property
    def _coefficients(self) -> Floats:
        precisions = 1 / self.variances
        constants = (self.means**2 * precisions + np.log(2 * np.pi * self.variances)).sum(axis=1)
        columns = [(np.log(self.weights) - constants / 2)[:, None], self.means * precisions, -precisions / 2]
        return np.hstack(columns, dtype=np.float32)

    def log_joint(self, points: Floats) -> Floats:
        """[G, n]: the log of each Gaussian's weight times its density at each of `points` [n, D]."""
        return self._coefficients @ _moments(points).T


def em_step(gmm: Gmm, points: Floats, *, floor: Floats | float) -> Gmm:
    """One round of EM. No variance falls below `floor`, and a Gaussian that gets no points stays put."""
    totals = np.zeros((len(gmm.weights), 1 + 2 * points.shape[1]))
    for first in range(0, len(points), _BATCH):
        batch = points[first : first + _BATCH]
        posteriors = gmm.log_joint(batch)
        posteriors -= posteriors.max(axis=0)
        np.exp(np.maximum(posteriors, -40, out=posteriors), out=posteriors)  # Subnormal numbers are slow.
        totals += posteriors @ (_moments(batch) / posteriors.sum(axis=0)[:, None])
    counts = np.maximum(totals[:, :1], 1e-3)
    means, squares = np.hsplit(totals[:, 1:] / counts, 2)
    used = counts > 1e-3
    return Gmm(
        (counts[:, 0] / counts.sum()).astype(np.float32),
        np.where(used, means, gmm.means).astype(np.float32),
        np.where(used, np.maximum(squares - means**2, floor), gmm.variances).astype(np.float32),
    )


def fit_gmm(points: Floats, size: int, *, rng: np.random.Generator, rounds: int = 20) -> Gmm:
    """Start from random points. The first half of the rounds see a quarter of the data, which is enough."""
    spread = points.var(axis=0) + np.float32(1e-6)
    starts = points[rng.choice(len(points), size, replace=False)]
    gmm = Gmm(np.full(size, 1 / size, np.float32), starts, np.tile(spread, (size, 1)))
    for step in range(rounds):
        gmm = em_step(gmm, points[step % 4 :: 4] if step < rounds // 2 else points, floor=0.01 * spread)
    return gmm


def _moments(points: Floats) -> Floats:
    return np.hstack([np.ones((len(points), 1), np.float32), points, points * points])
