"""The GMM-UBM baseline: top-N log-likelihood ratios frame by frame, on real or Monte Carlo frames."""

from collections.abc import Iterator

import numpy as np

from voxseek.common.arrays import Floats, Ints
from voxseek.paper.adaptation import AdaptedGmms
from voxseek.paper.top_n import Top, TopNGmm
from voxseek.runtime.jit import kernel

_BATCH = 10_000  # frames


class FrameScorer:
    """Scores points under many adapted models at once, Gaussian by Gaussian."""

    def __init__(self, ubm: TopNGmm, models: AdaptedGmms) -> None:
        # With shared covariances, a Gaussian's log ratio against the background's is linear in the point.
        slopes = ubm.whitening.transpose(0, 2, 1) @ models.offsets.transpose(1, 2, 0)
        biases = models.biases(ubm).T[:, None] - ubm.means[:, None] @ slopes
        self._tables = np.concatenate([slopes, biases, np.ones_like(biases)], axis=1)  # [G, D + 2, models]

    def ratios(self, points: Floats, top: Top) -> Floats:
        """[models]: the mean log-likelihood ratio against the background model."""
        total = np.zeros(self._tables.shape[2])
        for first in range(0, len(points), _BATCH):
            batch = slice(first, first + _BATCH)
            log_posteriors = top.log_joint[batch] - top.log_likelihoods[batch, None]
            likelihoods = np.zeros((len(log_posteriors), len(total)), np.float32)
            for rows, scores in self.by_gaussian(points[batch], Top(top.gaussians[batch], log_posteriors)):
                _add_exponentials(likelihoods, rows, scores)
            total += np.log(likelihoods, out=likelihoods).sum(axis=0)
        return (total / len(points)).astype(np.float32)

    def by_gaussian(self, points: Floats, top: Top) -> Iterator[tuple[Ints, Floats]]:
        """For each Gaussian, the points that list it and their `top.log_joint` as each model changes it."""
        listed = top.gaussians.ravel()
        order = np.argsort(listed.astype(np.uint16), kind="stable")
        rows = order // top.gaussians.shape[1]
        terms = np.column_stack([points[rows], np.ones(len(rows), np.float32), top.log_joint.ravel()[order]])
        bounds = np.searchsorted(listed[order], np.arange(len(self._tables) + 1)).tolist()
        for table, start, end in zip(self._tables, bounds, bounds[1:], strict=False):
            if start < end:
                yield rows[start:end], terms[start:end] @ table


def sampled(ubm: TopNGmm, model: AdaptedGmms, count: int, rng: np.random.Generator) -> Floats:
    """Random points from one adapted model. Scoring them as frames estimates its cross entropy."""
    weights = model.weights[0].astype(np.float64)
    gaussians = rng.choice(len(weights), count, p=weights / weights.sum())
    noise = rng.standard_normal((count, ubm.means.shape[1]), np.float32)
    white = model.offsets[0, gaussians] + noise * np.sqrt(model.widening[0, gaussians, None])
    return np.asarray(ubm.means[gaussians] + np.matvec(ubm.colouring[gaussians], white))


@kernel
def _add_exponentials(totals: Floats, rows: Ints, scores: Floats) -> None:
    """`totals[rows] += exp(scores)` to five digits, as a power of two times a series: that vectorises."""
    f = np.float32
    for n, row in enumerate(rows):
        total, own = totals[row], scores[n]
        for m in range(len(own)):
            score = min(max(own[m], f(-70)), f(70))
            power = np.int32(score * f(1.442695) + f(127.5))
            x = score - (f(power) - f(127)) * f(0.6931472)
            series = f(1) + x * (f(1) + x * (f(1 / 2) + x * (f(1 / 6) + x * (f(1 / 24) + x * f(1 / 120)))))
            total[m] += series * np.int32(power << 23).view(np.float32)
