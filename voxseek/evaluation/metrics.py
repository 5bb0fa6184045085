"""EER, minimum DCF, mean average precision and DET curves, with bootstrap intervals over speakers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from voxseek.common.arrays import Doubles, Floats, Ints, Mask
from voxseek.evaluation.trials import Trials
from voxseek.runtime.jit import kernel

MISS_COST, FALSE_ACCEPT_COST = 0.1, 0.99


class Figures(NamedTuple):
    eer: float
    min_dcf: float
    map: float
    top1: float


class Interval(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class DetCurve:
    """The corners of the trade-off, from accepting no trial to accepting all."""

    misses: Doubles
    false_accepts: Doubles

    @property
    def eer(self) -> float:
        """Where the line between two corners has as many misses as false accepts."""
        return float(np.interp(0, self.false_accepts - self.misses, self.misses))

    @property
    def min_dcf(self) -> float:
        return float(np.min(MISS_COST * self.misses + FALSE_ACCEPT_COST * self.false_accepts))


class TrialMetrics:
    """The figures of one method's scores, as they are or on bootstrap samples of the speakers."""

    def __init__(self, trials: Trials, scores: Floats) -> None:
        speakers = trials.speakers
        self._speaker_count = int(speakers.max()) + 1
        order = np.argsort(-scores, kind="stable")
        self._target = trials.target[order]
        self._firsts, self._seconds = speakers[trials.enrolled[order]], speakers[trials.tested[order]]
        self._corners = _corners(scores[order], self._target)

        by_query = order[np.argsort(trials.enrolled[order], kind="stable")]
        queries = np.split(by_query, np.flatnonzero(np.diff(trials.enrolled[by_query])) + 1)
        queries = [rows for rows in queries if trials.target[rows].any()]
        self._query_speakers = speakers[[trials.enrolled[rows[0]] for rows in queries]]
        self._retrieval = np.array([_retrieval(scores[rows], trials.target[rows]) for rows in queries])

    def curve(self) -> DetCurve:
        return _curve(self._weights(np.ones(self._speaker_count)))

    def figures(self) -> Figures:
        return Figures(*map(float, self._figures(np.ones(self._speaker_count))))

    def bootstrap(self, rounds: int) -> Doubles:
        """[rounds, figures], NaN where a sample lacks a kind of trial. All methods meet the same samples."""
        rng = np.random.default_rng(0)
        shares = np.full(self._speaker_count, 1 / self._speaker_count)
        samples = (rng.multinomial(self._speaker_count, shares).astype(np.float64) for _ in range(rounds))
        return np.array([self._figures(counts) for counts in samples])

    def _weights(self, counts: Doubles) -> Doubles:
        return _weights(self._corners, self._target, self._firsts, self._seconds, counts)

    def _figures(self, counts: Doubles) -> Doubles:
        weights = self._weights(counts)
        if not weights.any(axis=1).all():
            return np.full(len(Figures._fields), np.nan)
        curve = _curve(weights)
        retrieval = np.average(self._retrieval, axis=0, weights=counts[self._query_speakers])
        return np.array([curve.eer, curve.min_dcf, *retrieval])


def intervals(bootstrap: Doubles) -> dict[str, Interval]:
    """The middle 95% of each figure. For a paired test, pass the difference of two methods' samples."""
    lows, highs = np.nanquantile(bootstrap, [0.025, 0.975], axis=0).tolist()
    return dict(zip(Figures._fields, map(Interval, lows, highs), strict=True))


def accepted_at_equal_error(trials: Trials, scores: Floats) -> Mask:
    eer = TrialMetrics(trials, scores).curve().eer
    return np.asarray(scores > np.quantile(scores[~trials.target], 1 - eer))


def _corners(scores: Floats, target: Mask) -> Ints:
    """Number the runs of sorted trials between corners: a run holds one kind of trial, or one tied score."""
    ties = np.cumsum(np.diff(scores, prepend=scores[0]) != 0)
    share = np.bincount(ties, target) / np.bincount(ties)
    new_run = (np.diff(share, prepend=-1) != 0) | ((share > 0) & (share < 1))
    return np.asarray(np.cumsum(new_run)[ties])


def _curve(weights: Doubles) -> DetCurve:
    accepted = np.cumsum(weights, axis=1)
    return DetCurve(1 - accepted[1] / accepted[1, -1], accepted[0] / accepted[0, -1])


def _retrieval(scores: Floats, target: Mask) -> tuple[float, float]:
    """Average precision and first-hit accuracy of sorted trials. Tied scores all take their last rank."""
    ranks = np.searchsorted(-scores, -scores, side="right")
    precisions = np.cumsum(target)[ranks - 1] / ranks
    return float(precisions[target].mean()), float(precisions[0])


@kernel
def _weights(corners: Ints, target: Mask, firsts: Ints, seconds: Ints, counts: Doubles) -> Doubles:
    """[other speaker or same, corners]: how many trials there are when speaker s counts `counts[s]` times."""
    weights = np.zeros((2, corners[-1] + 1))
    for n, corner in enumerate(corners):
        first, second = firsts[n], seconds[n]
        weights[int(target[n]), corner] += counts[first] * (1.0 if first == second else counts[second])
    return weights
