"""Adaptive score normalisation (AS-norm) by an impostor cohort, and the tail of impostors' scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from voxseek.common.arrays import Bytes, Doubles, Floats
from voxseek.common.component import Component
from voxseek.model.prints import Head, head_of

_BEST_SHARE = 1 / 12
_FEWEST_BEST = 20
_LEAST_SPREAD = 2e-3


class AsNorm(NamedTuple):
    """From the mean and deviation of a voice's top cohort scores: a z-score is `score * weight - offset`."""

    weight: np.float32
    offset: np.float32


def as_norm(scores: Floats) -> AsNorm:
    """The best scores come from similar voices and channels, which are the ones a search could confuse."""
    count = min(len(scores), max(_FEWEST_BEST, round(_BEST_SHARE * len(scores))))
    best = np.partition(scores, -count)[-count:]
    weight = np.float32(1 / max(best.std(), _LEAST_SPREAD))
    return AsNorm(weight, np.float32(best.mean() * weight))


@dataclass(frozen=True)
class ImpostorTail(Component, kind="search/tail"):
    """The log odds that an impostor reaches a z-score, falling and piecewise linear."""

    scores: Doubles  # rising; at least two
    log_odds: Doubles

    def chance(self, scores: Floats, query: AsNorm) -> Doubles:
        """Past either end the line goes straight on, so the far tail is exponential."""
        z_scores = np.asarray(scores, np.float64) * float(query.weight) - float(query.offset)
        piece = np.searchsorted(self.scores[1:-1], z_scores)
        slopes = np.diff(self.log_odds) / np.diff(self.scores)
        log_odds = self.log_odds[piece] + slopes[piece] * (z_scores - self.scores[piece])
        chances: Doubles = 1 / (1 + np.exp(np.minimum(-log_odds, 700)))
        return chances


@dataclass(frozen=True)
class Cohort(Component, kind="search/cohort"):
    prints: Bytes
    tail: ImpostorTail

    @cached_property
    def head(self) -> Head:
        return head_of(self.prints)
