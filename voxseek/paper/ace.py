"""Approximated cross entropy: how likely one GMM's audio is under another, without the audio."""

from dataclasses import replace

import numpy as np

from voxseek.common.arrays import Doubles, Floats, Ints
from voxseek.paper.adaptation import AdaptedGmms
from voxseek.paper.frame_scoring import FrameScorer
from voxseek.paper.top_n import Top, TopNGmm


def similarities(test: TopNGmm, target: TopNGmm) -> Doubles:
    """[G, J]: the mean, over test Gaussian g, of the log of target Gaussian j's weight times its density."""
    return target.log_joint(test.means).T - _traces(test, target) / 2


def ace(test: TopNGmm, target: TopNGmm, neighbours: Ints | None = None) -> float:
    """A lower bound on the mean log-likelihood of `test`'s audio under `target`, for any two mixtures.

    Each test Gaussian meets its best target Gaussian, or the best of its `neighbours` [G, N].
    """
    scores = similarities(test, target)
    if neighbours is not None:
        scores = np.take_along_axis(scores, neighbours, axis=1)
    return float(test.weights @ scores.max(axis=1))


def nearest(ubm: TopNGmm, count: int) -> Ints:
    """[G, count]: the short-lists of top-N pruning. Each Gaussian heads its own."""
    scores = similarities(ubm, ubm)
    np.fill_diagonal(scores, np.inf)
    return np.argsort(-scores, axis=1, kind="stable")[:, :count]


def kept_gaussians(size: int, factor: int) -> int:
    return -(-size // factor)


def pruned(tests: AdaptedGmms, factor: int) -> AdaptedGmms:
    """Gaussian pruning: keep the heaviest 1 / `factor` of each model's Gaussians."""
    light = np.argsort(-tests.weights, axis=1, kind="stable")[
        :, kept_gaussians(tests.weights.shape[1], factor) :
    ]
    weights = tests.weights.copy()
    np.put_along_axis(weights, light, 0, axis=1)
    return replace(tests, weights=weights / weights.sum(axis=1, keepdims=True))


def ace_ratios(ubm: TopNGmm, targets: AdaptedGmms, tests: AdaptedGmms, *, top: int = 1) -> Floats:
    """[targets, tests]: ACE under each target less ACE under the background, with top-N pruning."""
    if top > 1:
        return _ratios_among_neighbours(ubm, targets, tests, nearest(ubm, top))
    weighted = (tests.weights[:, :, None] * tests.offsets).reshape(len(tests), -1)
    products = targets.offsets.reshape(len(targets), -1) @ weighted.T
    return np.asarray(products + targets.biases(ubm) @ tests.weights.T)


def two_phase(first: Floats, second: Floats, threshold: float) -> Floats:
    """Take the second phase's score where the first phase's passes the threshold."""
    return np.where(first > threshold, second, first)


def _ratios_among_neighbours(
    ubm: TopNGmm, targets: AdaptedGmms, tests: AdaptedGmms, neighbours: Ints
) -> Floats:
    scorer = FrameScorer(ubm, targets)
    traces = np.take_along_axis(_traces(ubm, ubm), neighbours, axis=1)
    coefficients = ubm.coefficients[neighbours]
    ratios = np.empty((len(targets), len(tests)), np.float32)
    for n, means in enumerate(tests.means(ubm)):
        scores = np.matvec(coefficients, ubm.terms(means)) - tests.widening[n, :, None] * traces / 2
        scores -= scores.max(axis=1, keepdims=True)
        best = np.full((len(means), len(targets)), -np.inf, np.float32)
        for rows, changed in scorer.by_gaussian(
            means, Top(neighbours.astype(np.int32), scores.astype(np.float32))
        ):
            best[rows] = np.maximum(best[rows], changed)
        ratios[:, n] = tests.weights[n] @ best
    return ratios


def _traces(test: TopNGmm, target: TopNGmm) -> Doubles:
    """[G, J]: the trace of target precision times test covariance."""
    return test.matrices.reshape(len(test.weights), -1) @ target.precisions.reshape(len(target.weights), -1).T
