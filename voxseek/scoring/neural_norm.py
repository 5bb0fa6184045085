"""Adaptive data normalisation (AD-norm) and S-norm of speaker embeddings.

An embedding loses the mean of the impostors nearest to it, which holds its channel: a call's in the packaged
cohort, then everyone's in the archive's. Cosines are then divided by how widely impostors score.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from voxseek.common.arrays import Floats, Ints, Mask, unit
from voxseek.scoring.tuning import TUNING, Tuning

PACKAGED_COHORT = Path(__file__).with_name("cohort.npz")

_AT_ONCE = 1024
# A network's own embeddings have about 5% of their energy along its weakest axes, and another's have 25%.
_SAME_NETWORK = 0.125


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
        if embeddings.shape[1] != len(self._weakest_axes):
            return False
        return float(np.sum((embeddings @ self._weakest_axes) ** 2)) < _SAME_NETWORK * len(embeddings)

    @cached_property
    def _weakest_axes(self) -> Floats:
        """[D, D / 4]: the quarter of the principal axes along which the cohort varies least."""
        axes = np.linalg.eigh(self.embeddings.T @ self.embeddings).eigenvectors
        return np.ascontiguousarray(axes[:, : len(axes) // 4])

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

    def __getitem__(self, chosen: Ints | slice) -> "Normalised":
        return Normalised(self.vectors[chosen], self.telephone[chosen])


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

    def z_scores(
        self, queries: Normalised, voices: Normalised, one_session: Floats | float = 0, one_room: float = 0
    ) -> Floats:
        """[queries, voices]. The order of the two does not matter.

        `one_session` is how surely each pair was recorded together, from 0 to 1. `one_room` is the like for
        every pair that may share a microphone, which a call and a wideband voice cannot.
        """
        one, other, share = queries.telephone[:, None], voices.telephone, self._telephone_share
        first, second = (np.linalg.norm(side.vectors, axis=1) for side in (queries, voices))
        mixed, ratios = (one - other) ** 2, first[:, None] / second
        # A call's spread among calls says little of a wideband voice, whose own narrower spread then counts.
        scale = np.maximum(ratios, 1 / ratios) ** (mixed * share)
        # A line lifts a pair that shares it, unless the archive's impostors do too, and lowers a mixed pair.
        scale *= 1 - self._tuning.telephone_shift * ((one - share) * (other - share) - mixed / 2)
        # What a session adds to both embeddings lifts a low cosine most, and a perfect one not at all.
        shared = self._tuning.session_shift * (one_session * (1 - one) * (1 - other) + one_room * (1 - mixed))
        products = queries.vectors @ voices.vectors.T
        return np.asarray(scale * (products - shared * (np.outer(first, second) - products)))

    def scan_direction(self, query: Normalised) -> Floats:
        """The vector whose cosines with raw embeddings order them nearly as their z-scores do."""
        shared, vector = unit(self._mean), query.vectors[0]
        return unit(vector - (vector @ shared) * shared)

    def _telephone(self, embeddings: Floats) -> Floats:
        return self.packaged.telephone(embeddings) if self.packaged else np.zeros(len(embeddings), np.float32)

    def _residuals_of(self, embeddings: Floats) -> Floats:
        if not self.packaged:
            return unit(embeddings - self._mean)
        cohort, telephone = self.packaged.embeddings, self.packaged.telephone(embeddings)
        residuals, calls = embeddings.copy(), telephone > 0
        nearness = np.exp(embeddings[calls] / self._tuning.packaged_temperature @ cohort.T)
        residuals[calls] -= nearness @ cohort * (telephone[calls] / nearness.sum(axis=1))[:, None]
        return unit(residuals)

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
