"""From raw scores to the chance that another person scores as high.

A *deviate* is a score on the scale on which other people's scores are about standard normal.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from voxseek.common.arrays import Doubles, Floats, Ints, Mask
from voxseek.model.interfaces import Query

# Deviates, and the log10 odds against another person reaching them. Up to 2 this is the normal curve.
# Real voices have a heavier tail, which goes on as a straight line.
_DEVIATES = np.array([-2.33, -1.28, 0.0, 1.28, 2.36, 3.2, 3.95])
_ODDS = np.array([-2.0, -0.95, 0.0, 0.95, 2.0, 3.0, 4.0])

# A channel that all voices share lifts their deviates a little. Over this range, it is rather one person.
ONE_PERSON = (2.5, 3.5)
# Someone whose voices average this much by ACE is taken for the wanted person, as is a voice well above it.
WANTED_BY_ACE = 3.2
_WELL_ABOVE = 0.6

RUNNERS_UP = 9

_PEOPLE_TRUSTED = (8, 30)  # Over this range of other people, the archive takes over from the cohort.
_VOICES_COUNTED = 2
_MIDDLE = (0.15, 0.5, 0.85)
_PEOPLE_IN_TAIL = 6
_TAIL_SHARES = (0.04, 0.2)
_DOUBT = 4  # in people: the fewer the sample shows, the less is made of a score far above theirs


def odds(deviates: Doubles) -> Doubles:
    """The log10 odds against chance."""
    return _along(deviates, _DEVIATES, _ODDS, 1 / (_DEVIATES[-1] - _DEVIATES[-2]))


def chance(log_odds: Doubles) -> Doubles:
    """1 / (1 + 10**log_odds), which cannot overflow."""
    return np.asarray(np.exp(-np.logaddexp(0, log_odds * np.log(10))))


def among_rivals(log_odds: Doubles, searched: int) -> Doubles:
    """Correct the falling odds of people who are known to differ, so that at most one is the wanted person.

    The runners-up show the true tail. It is heavier than the sample's where they share a rare channel.
    """
    if len(log_odds) <= RUNNERS_UP:
        return log_odds
    due = np.log10(searched / np.arange(1, RUNNERS_UP + 1) - 1)
    return log_odds - max(0.0, float(np.median(log_odds[1 : RUNNERS_UP + 1] - due)))


def cohort_deviates(query: Query, scores: Floats) -> Doubles:
    share = np.clip(query.chance(scores), 1e-300, 1 - 1e-4)
    return _along(np.log10((1 - share) / share), _ODDS, _DEVIATES, _DEVIATES[-1] - _DEVIATES[-2])


def person_weights(people: Ints) -> Doubles:
    """Weights for voices, such that someone who is heard often counts little more than anyone else."""
    weights = np.minimum(1, _VOICES_COUNTED / np.bincount(people)[people])
    return np.asarray(weights / weights.sum())


@dataclass(frozen=True)
class Scale:
    """A straight line from raw scores to deviates."""

    zero: float
    unit: float

    def __call__(self, scores: Doubles | Floats) -> Doubles:
        return (scores.astype(np.float64) - self.zero) / self.unit

    @classmethod
    def fit(cls, scores: Doubles | Floats, weights: Doubles, shares: Sequence[float] = _MIDDLE) -> "Scale":
        """Match the means of two neighbouring bands of scores to the normal curve's.

        `shares` are the bands' three edges, counted from the best score. By default both tails are ignored.
        """
        order = np.argsort(-scores)
        passed = np.cumulative_sum(weights[order], include_initial=True)
        summed = np.cumulative_sum(weights[order] * scores[order], include_initial=True)
        upper, lower = np.diff(np.interp(shares, passed / passed[-1], summed / passed[-1])) / np.diff(shares)
        normal = NormalDist()
        densities = [normal.pdf(normal.inv_cdf(share)) if share else 0.0 for share in shares]
        normal_upper, normal_lower = np.diff(densities) / np.diff(shares)
        unit = max((upper - lower) / (normal_upper - normal_lower), 1e-6)
        return cls(float(upper - unit * normal_upper), float(unit))


@dataclass(frozen=True)
class Scored:
    """One query's raw scores for some voices, and the deviates that the packaged cohort gives them."""

    scores: Doubles
    by_cohort: Doubles

    @staticmethod
    def by_ace(query: Query, scores: Floats) -> "Scored":
        return Scored(scores.astype(np.float64), cohort_deviates(query, scores))


@dataclass(frozen=True)
class Sample(Scored):
    """The same for a sample of the archive."""

    people: Ints  # who each voice seems to be
    weights: Doubles
    wanted: float  # the deviate from which someone no longer counts as another person
    steepness: float  # how fast the tail falls, relative to the usual


def calibrated(voices: Scored, sample: Sample) -> Doubles:
    """Deviates for `voices`, by how other people in the sample score. Where they are few, by the cohort."""
    others = other_people(sample.by_cohort, sample.people, WANTED_BY_ACE)
    # Work outwards from the middle scores, so that the wanted person's voices cannot hide each other.
    for middle in (True, False, False):
        count = np.count_nonzero(np.bincount(sample.people[others]))
        if count <= _PEOPLE_TRUSTED[0]:
            return voices.by_cohort
        weights, share = sample.weights[others], float(np.clip(_PEOPLE_IN_TAIL / count, *_TAIL_SHARES))
        lift = np.average(sample.by_cohort[others], weights=weights)
        scale = Scale.fit(sample.scores[others], weights, _MIDDLE if middle else (0, share, 4 * share))
        others = other_people(scale(sample.scores), sample.people, sample.wanted)
    deviates = scale(voices.scores)
    beyond = np.maximum(deviates - NormalDist().inv_cdf(1 - share / 2), 0)
    deviates += beyond * (sample.steepness * count / (count + _DOUBT) - 1)
    trust = np.interp(count, _PEOPLE_TRUSTED, (0, 1)) * np.interp(lift, ONE_PERSON, (1, 0))
    return np.asarray(voices.by_cohort + trust * (deviates - voices.by_cohort))


def other_people(deviates: Doubles, people: Ints, wanted: float) -> Mask:
    means = np.bincount(people, deviates) / np.bincount(people)
    return np.asarray((means[people] < wanted) & (deviates < wanted + _WELL_ABOVE))


def _along(values: Doubles, knots: Doubles, heights: Doubles, slope: float) -> Doubles:
    """Interpolate, and go on at `slope` beyond both ends."""
    beyond = values - np.clip(values, knots[0], knots[-1])
    return np.asarray(np.interp(values, knots, heights) + slope * beyond)
