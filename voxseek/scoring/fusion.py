"""One score from both engines. The archive shows how to read a network's prints and how far to trust them."""

from dataclasses import dataclass, replace

import numpy as np

from voxseek.common.arrays import Doubles, Floats, Ints, Mask, unit
from voxseek.scoring.calibration import Sample, Scale, Scored, calibrated, person_weights
from voxseek.scoring.groups import Groups, apartness, handicaps
from voxseek.scoring.people import ROWS_MEASURED, people_of

_FLATTENED_AXES = 12
_PEOPLE_PER_AXIS = 14
_PRIOR_PEOPLE = 30

_BEST_WEIGHT = 0.7
_FEWEST_PEOPLE = 16  # Fewer say little of how a network scores strangers, and some are one person twice.
_SURE = 5.0  # deviates at which ACE is hardly ever wrong
_AGREEMENT = (1.0, 4.0)  # The network's deviates for such pairs, from worthless to fully trusted.
_PRIOR_PAIRS = 3

# The better a network knows one person's voices, the more it makes of a stranger who is much alike.
# From a telephone to a studio: its deviates for those pairs, and what follows for the tail.
_SHARPNESS = (7.5, 10.0)
_STEEPNESS = (1.05, 1.0)
_WANTED = (3.6, 4.0)


@dataclass(frozen=True)
class NeuralSpace:
    """Takes off what the archive's voices share, such as a telephone line, and evens out the rest."""

    transform: Floats  # [D, D]
    variances: Floats  # [D], of the archive's placed prints along each axis
    observed: float  # how much those count, against the same variance everywhere
    groups: Groups

    @classmethod
    def fit(cls, vectors: Floats, people: Ints) -> "NeuralSpace":
        weights, count = person_weights(people).astype(np.float32), int(people.max()) + 1
        # The mean of a few people is more themselves than what they share, so their prints stay as they are.
        enough = count > _FEWEST_PEOPLE
        mean = unit(weights @ vectors) * enough
        centring = np.eye(len(mean), dtype=np.float32) - np.outer(mean, mean)
        centred = vectors @ centring
        variances, axes = np.linalg.eigh((centred.T * weights) @ centred)
        variances = np.maximum(variances, 1e-12)
        flattened = min(_FLATTENED_AXES, count // _PEOPLE_PER_AXIS, len(mean) // 4)
        transform = centring @ (axes * np.sqrt(np.minimum(variances[-1 - flattened] / variances, 1)))
        placed, groups = unit(vectors @ transform), Groups.fit(centred, weights, axes, count)
        return cls(transform, weights @ placed**2, enough * count / (count + _PRIOR_PEOPLE), groups)

    def placed(self, vectors: Floats) -> Floats:
        return unit(vectors @ self.transform)

    def spreads(self, placed: Floats) -> Floats:
        """How widely strangers score against each placed print."""
        seen = placed**2 @ self.variances
        return np.asarray(np.sqrt(self.observed * seen + (1 - self.observed) / placed.shape[1]), np.float32)

    def scanned(self, direction: Floats) -> Floats:
        """The vector whose products with raw prints order them nearly as their scores do."""
        return unit(self.transform @ self.placed(direction))

    def likeness(self, vectors: Floats, people: Ints) -> Floats:
        """[n, n] deviates between the prints that the space was fitted on."""
        weights, placed = person_weights(people), self.placed(vectors)
        placed /= np.sqrt(self.spreads(placed))[:, None]
        products, rows = placed @ placed.T, slice(ROWS_MEASURED)
        strangers = people[rows, None] != people
        scale = Scale.fit(products[rows][strangers], np.outer(weights[rows], weights)[strangers])
        return np.asarray((products - scale.zero) / scale.unit, np.float32)


@dataclass(frozen=True)
class Fusion:
    """Fitted on a sample of the archive."""

    space: NeuralSpace
    weight: float  # the network's share of the score
    sharpness: float
    people: Ints  # [n], who each voice of the sample seems to be
    weights: Doubles  # [n]
    groups: Ints  # [n]
    apart: Doubles  # [G, G]
    placed: Floats  # [n, D], each divided by its spread

    @classmethod
    def fit(cls, vectors: Floats, ace_likeness: Floats) -> "Fusion":
        people, weight, sharpness = people_of(ace_likeness), _BEST_WEIGHT, _SHARPNESS[1]
        space = NeuralSpace.fit(vectors, people)
        if people.max() >= _FEWEST_PEOPLE:
            likeness = space.likeness(vectors, people)
            sure = np.triu(ace_likeness > _SURE, 1)
            weight = _earned_weight(likeness, sure, people)
            sharpness = float(np.median(np.append(likeness[sure], [sharpness] * _PRIOR_PAIRS)))
            people = people_of(weight * likeness + (1 - weight) * ace_likeness)
            space = NeuralSpace.fit(vectors, people)
        weights, placed = person_weights(people), space.placed(vectors)
        placed /= space.spreads(placed)[:, None]
        groups = space.groups.of(vectors)
        apart = apartness(placed @ placed.T, groups, weights, space.groups.centres.shape[1])
        return cls(space, weight, sharpness, people, weights, groups, apart, placed)

    def deviates(self, direction: Floats, vectors: Floats, ace: Scored, sample_ace: Scored) -> Doubles:
        """For voices with these neural `vectors` and `ace` scores."""
        wanted, placed = self.space.placed(direction), self.space.placed(vectors)
        neural, sample_neural = placed @ wanted / self.space.spreads(placed), self.placed @ wanted
        neural_scale, ace_scale = (
            Scale.fit(scores, self.weights) for scores in (sample_neural, sample_ace.scores)
        )

        def fused(neural: Floats, ace: Scored) -> Doubles:
            return self.weight * neural_scale(neural) + (1 - self.weight) * ace_scale(ace.scores)

        bar, steepness = (
            float(np.interp(self.sharpness, _SHARPNESS, ends)) for ends in (_WANTED, _STEEPNESS)
        )
        sample = Sample(
            fused(sample_neural, sample_ace),
            sample_ace.by_cohort,
            self.people,
            self.weights,
            bar,
            steepness,
        )
        means, deviations = self.space.groups.moments(sample, self.groups)
        sample = replace(sample, scores=(sample.scores - means[self.groups]) / deviations[self.groups])
        groups = self.space.groups.of(vectors)
        scores = (fused(neural, ace) - means[groups]) / deviations[groups]

        # The cohort knows only ACE: the n-th best fused score gets what it grants the n-th best ACE score.
        by_cohort = np.interp(scores, np.sort(sample.scores), np.sort(sample.by_cohort))
        by_cohort = np.where(scores > sample.scores.max(), np.maximum(by_cohort, ace.by_cohort), by_cohort)
        shares = self.weights @ np.eye(len(means))[self.groups]
        kept = handicaps(means, deviations, self.apart, shares)[groups]
        return calibrated(Scored(scores, by_cohort), sample) - kept


def _earned_weight(likeness: Floats, sure: Mask, people: Ints) -> float:
    """The network's share, by how well it knows the pairs that ACE is `sure` of. Each person counts once."""
    firsts, seconds = np.nonzero(sure)
    weights = 1 / np.bincount(people[firsts])[people[firsts]]
    found = weights @ np.minimum(likeness[firsts, seconds], 2 * _AGREEMENT[1])
    agreement = (found + _PRIOR_PAIRS * _AGREEMENT[1]) / (weights.sum() + _PRIOR_PAIRS)
    return float(np.interp(agreement, _AGREEMENT, (0, _BEST_WEIGHT)))
