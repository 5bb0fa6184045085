"""Adaptive data normalisation (AD-norm) and S-norm of speaker embeddings.

Each embedding loses the mean of the impostors nearest to it, which holds its sex, language and channel:
first in the packaged cohort, then in the archive's. Cosines are then divided by how widely impostors score.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from voxseek.common.arrays import Floats, Mask, unit
from voxseek.scoring.tuning import TUNING, Tuning

PACKAGED_COHORT = Path(__file__).with_name("cohort.npz")

_AT_ONCE = 1024
# A network's embeddings lie at a cosine of about 0.6 to their own mean, and of about 0 to another's.
_SAME_NETWORK = 0.3


@dataclass(frozen=True)
class NeuralCohort:
    """Training speakers as the default network embeds them."""

    embeddings: Floats  # [n, D], unit length
    on_telephone: Mask

    @cached_property
    def mean(self) -> Floats:
        return unit(self.embeddings.mean(axis=0))

    def fits(self, embeddings: Floats) -> bool:
        """Whether these come from the same network. Exports of one network differ in every hash."""
        same_size = embeddings.shape[1] == len(self.mean)
        return same_size and float(np.mean(embeddings @ self.mean)) > _SAME_NETWORK

    def telephone(self, embeddings: Floats) -> Floats:
        """From 0 for wideband speech to 1 for a telephone line, by the nearer of their two means."""
        wide, narrow = self._channel_means
        way = (embeddings - wide) @ (narrow - wide) / np.sum((narrow - wide) ** 2)
        return np.asarray(np.clip(2 * way - 0.5, 0, 1))

    @cached_property
    def _channel_means(self) -> list[Floats]:
        return [self.embeddings[self.on_telephone == line].mean(axis=0) for line in (False, True)]


@cache
def packaged_cohort() -> NeuralCohort:
    with np.load(PACKAGED_COHORT) as stored:
        return NeuralCohort(unit(stored["embeddings"]), stored["on_telephone"])


@dataclass(frozen=True)
class Normalised:
    vectors: Floats  # [n, D], whose products are z-scores
    telephone: Floats  # [n]


class NeuralNorm:
    """Fitted on a sample of an archive's unit embeddings. With a packaged cohort, that may be empty."""

    def __init__(self, sample: Floats, packaged: NeuralCohort | None, tuning: Tuning = TUNING) -> None:
        self.packaged, self._tuning = packaged, tuning
        self._mean = packaged.mean if packaged else _mean_of_people(sample, tuning)
        self._residuals = self._residuals_of(sample)
        # A host who is in every recording counts as one impostor, like any guest.
        alike = self._residuals @ self._residuals.T > tuning.same_person
        np.fill_diagonal(alike, True)
        self._weights = 1 / alike.sum(axis=1, dtype=np.float32)
        self._person_means = alike * self._weights[:, None] @ self._residuals
        self._centred = self._centred_on_impostors(self._residuals)[0]
        self.people = float(self._weights.sum())
        usual = tuning.spread_prior * float(packaged.on_telephone.mean() if packaged else 0)
        on_telephone = float(self._weights @ self._telephone(sample))
        self._telephone_share = (on_telephone + usual) / (self.people + tuning.spread_prior)

    @property
    def trust(self) -> float:
        """From 0 to 1. How an unknown network scores impostors shows only once there are a few of them."""
        known = (self.people - 1) / (2 * self._tuning.spread_prior)
        return 1.0 if self.packaged else float(np.clip(known, 0, 1))

    def normalise(self, embeddings: Floats) -> Normalised:
        blocks = np.split(embeddings, range(_AT_ONCE, len(embeddings), _AT_ONCE))
        return Normalised(np.concatenate([self._scaled(one) for one in blocks]), self._telephone(embeddings))

    def z_scores(self, queries: Normalised, voices: Normalised) -> Floats:
        """[queries, voices]. The order of the two does not matter."""
        one, other, share = queries.telephone[:, None], voices.telephone, self._telephone_share
        # A line lifts a pair that shares it, unless the archive's impostors do too, and lowers a mixed pair.
        mixed = (one - other) ** 2
        shift = self._tuning.telephone_shift * ((one - share) * (other - share) - mixed / 2)
        if not self.people:  # Nothing shows what else the two may share, such as a room.
            shift += self._tuning.neural_decade * (1 - mixed)
        return np.asarray(queries.vectors @ voices.vectors.T - shift)

    def scan_direction(self, query: Normalised) -> Floats:
        """The vector whose cosines with raw embeddings order them nearly as their z-scores do."""
        shared, vector = unit(self._mean), query.vectors[0]
        return unit(vector - (vector @ shared) * shared)

    def _telephone(self, embeddings: Floats) -> Floats:
        return self.packaged.telephone(embeddings) if self.packaged else np.zeros(len(embeddings), np.float32)

    def _residuals_of(self, embeddings: Floats) -> Floats:
        if not self.packaged:
            return unit(embeddings - self._mean)
        cohort = self.packaged.embeddings
        nearness = np.exp(embeddings / self._tuning.packaged_temperature @ cohort.T)
        return unit(embeddings - nearness @ cohort / nearness.sum(axis=1, keepdims=True))

    def _centred_on_impostors(self, residuals: Floats) -> tuple[Floats, Floats]:
        """Also returns [n, sample] weights, which are zero for the voices of each one's own person."""
        impostors = (residuals @ self._person_means.T < self._tuning.same_person) * self._weights
        nearness = impostors * np.exp(residuals / self._tuning.archive_temperature @ self._residuals.T)
        total = nearness.sum(axis=1, keepdims=True) + self._tuning.centring_prior
        return unit(residuals - nearness @ self._residuals / total), impostors

    def _scaled(self, embeddings: Floats) -> Floats:
        centred, impostors = self._centred_on_impostors(self._residuals_of(embeddings))
        spreads = upper_spread(centred @ self._centred.T, impostors, self._tuning.neural_spread, self._tuning)
        return np.asarray(centred / np.sqrt(spreads)[:, None])


def _mean_of_people(sample: Floats, tuning: Tuning) -> Floats:
    """For an unknown network, whose cosines start wherever its least alike pairs lie."""
    cosines = sample @ sample.T
    floor = np.quantile(cosines, 0.1)
    weights = 1 / np.maximum(1, (cosines - floor >= tuning.same_person * (1 - floor)).sum(axis=1))
    return np.asarray(weights @ sample / weights.sum(), np.float32)


def upper_spread(scores: Floats, weights: Floats, usual: float, tuning: Tuning) -> Floats:
    """The standard deviation that the scores above zero imply, since only those can match wrongly."""
    squares = 2 * np.vecdot(weights, np.maximum(scores, 0) ** 2) + tuning.spread_prior * usual**2
    return np.asarray(np.sqrt(squares / (weights.sum(axis=-1) + tuning.spread_prior)))
