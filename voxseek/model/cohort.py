"""Other people's prints, which tell what a score is worth."""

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


class Standing(NamedTuple):
    """Where a voice's best scores in the cohort lie. A standard score is `score * weight - offset`."""

    weight: np.float32
    offset: np.float32


def standing(scores: Floats) -> Standing:
    """The best scores come from similar voices and channels, which are the ones a search could confuse."""
    count = min(len(scores), max(_FEWEST_BEST, round(_BEST_SHARE * len(scores))))
    best = np.partition(scores, -count)[-count:]
    weight = np.float32(1 / max(best.std(), _LEAST_SPREAD))
    return Standing(weight, np.float32(best.mean() * weight))


@dataclass(frozen=True)
class Tail(Component, kind="search/tail"):
    """The log odds that another person reaches a standard score, as a falling broken line."""

    scores: Doubles  # rising; at least two
    log_odds: Doubles

    def chance(self, scores: Floats, query: Standing) -> Doubles:
        """Past either end the line goes straight on, so the far tail is exponential."""
        standard = np.asarray(scores, np.float64) * float(query.weight) - float(query.offset)
        piece = np.searchsorted(self.scores[1:-1], standard)
        slopes = np.diff(self.log_odds) / np.diff(self.scores)
        log_odds = self.log_odds[piece] + slopes[piece] * (standard - self.scores[piece])
        chances: Doubles = 1 / (1 + np.exp(np.minimum(-log_odds, 700)))
        return chances


@dataclass(frozen=True)
class Cohort(Component, kind="search/cohort"):
    prints: Bytes
    tail: Tail

    @cached_property
    def head(self) -> Head:
        return head_of(self.prints)
