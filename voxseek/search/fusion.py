"""One score from both engines. The archive shows how to read a network's prints and how far to trust them."""

from dataclasses import dataclass

import numpy as np

from voxseek.arrays import Doubles, Floats, Ints, Mask
from voxseek.neural.prints import unit
from voxseek.search.calibration import Scale, person_weights
from voxseek.search.people import people_of

_FLATTENED_AXES = 12
_PEOPLE_PER_AXIS = 5
_PRIOR_PEOPLE = 30

_BEST_WEIGHT = 0.75
_FEWEST_PEOPLE = 8  # Fewer say nothing of how a network scores strangers.
_SURE = 5.0  # deviates at which ACE is hardly ever wrong
_AGREEMENT = (1.0, 4.0)  # The network's deviates for such pairs, from worthless to fully trusted.
_PRIOR_PAIRS = 3
_ROWS_MEASURED = 64


@dataclass(frozen=True)
class NeuralSpace:
    """Takes off what the archive's voices share, such as a telephone line, and evens out the rest."""

    transform: Floats  # [D, D]
    variances: Floats  # [D], of the archive's placed prints along each axis
    observed: float  # how much those count, against the same variance everywhere

    @classmethod
    def fit(cls, vectors: Floats, people: Ints) -> "NeuralSpace":
        weights, count = person_weights(people).astype(np.float32), int(people.max()) + 1
        mean = unit(weights @ vectors)
        centring = np.eye(len(mean), dtype=np.float32) - np.outer(mean, mean)
        centred = vectors @ centring
        variances, axes = np.linalg.eigh((centred.T * weights) @ centred)
        variances = np.maximum(variances, 1e-12)
        flattened = min(_FLATTENED_AXES, count // _PEOPLE_PER_AXIS, len(mean) // 4)
        transform = centring @ (axes * np.sqrt(np.minimum(variances[-1 - flattened] / variances, 1)))
        return cls(transform, weights @ unit(vectors @ transform) ** 2, count / (count + _PRIOR_PEOPLE))

    def placed(self, vectors: Floats) -> Floats:
        return unit(vectors @ self.transform)

    def spreads(self, placed: Floats, own_weights: Doubles) -> Floats:
        """How widely strangers score against each placed print, leaving out its own part in the fit."""
        seen = np.maximum(placed**2 @ self.variances - own_weights, 0)
        return np.asarray(np.sqrt(self.observed * seen + (1 - self.observed) / placed.shape[1]), np.float32)

    def scanned(self, direction: Floats) -> Floats:
        """The vector whose products with raw prints order them nearly as their scores do."""
        return unit(self.transform @ self.placed(direction))

    def likeness(self, vectors: Floats, people: Ints) -> Floats:
        """[n, n] deviates between the prints that the space was fitted on."""
        weights, placed = person_weights(people), self.placed(vectors)
        placed /= np.sqrt(self.spreads(placed, weights))[:, None]
        products, rows = placed @ placed.T, slice(_ROWS_MEASURED)
        strangers = people[rows, None] != people
        scale = Scale.fit(products[rows][strangers], np.outer(weights[rows], weights)[strangers])
        return (products - np.float32(scale.zero)) / np.float32(scale.unit)


@dataclass(frozen=True)
class Fusion:
    """Fitted on a sample of the archive."""

    space: NeuralSpace
    weight: float  # the network's share of the score
    people: Ints  # [n], who each voice of the sample seems to be
    sample: Floats  # [n, D], its placed prints, each divided by its spread

    @classmethod
    def fit(cls, vectors: Floats, ace_likeness: Floats) -> "Fusion":
        people, weight = people_of(ace_likeness), _BEST_WEIGHT
        space = NeuralSpace.fit(vectors, people)
        if people.max() >= _FEWEST_PEOPLE:
            likeness = space.likeness(vectors, people)
            weight = _earned_weight(likeness, ace_likeness > _SURE, people)
            people = people_of(weight * likeness + (1 - weight) * ace_likeness)
            space = NeuralSpace.fit(vectors, people)
        placed = space.placed(vectors)
        return cls(space, weight, people, placed / space.spreads(placed, person_weights(people))[:, None])

    def scores(
        self, direction: Floats, vectors: Floats, own_weights: Doubles, ace: Floats, sample_ace: Floats
    ) -> tuple[Doubles, Doubles]:
        """Fused scores of some voices and of the sample, given the ACE scores of both."""
        wanted, placed = self.space.placed(direction), self.space.placed(vectors)
        neural, sample_neural = (
            placed @ wanted / self.space.spreads(placed, own_weights),
            self.sample @ wanted,
        )
        weights = person_weights(self.people)
        neural_scale, ace_scale = Scale.fit(sample_neural, weights), Scale.fit(sample_ace, weights)

        def fused(neural: Floats, ace: Floats) -> Doubles:
            return self.weight * neural_scale(neural) + (1 - self.weight) * ace_scale(ace)

        return fused(neural, ace), fused(sample_neural, sample_ace)


def _earned_weight(likeness: Floats, sure: Mask, people: Ints) -> float:
    """The network's share, by how well it knows the pairs that ACE is `sure` of. Each person counts once."""
    firsts, seconds = np.nonzero(np.triu(sure, 1))
    weights = 1 / np.bincount(people[firsts])[people[firsts]]
    found = weights @ np.minimum(likeness[firsts, seconds], 2 * _AGREEMENT[1])
    agreement = (found + _PRIOR_PAIRS * _AGREEMENT[1]) / (weights.sum() + _PRIOR_PAIRS)
    return float(np.interp(agreement, _AGREEMENT, (0, _BEST_WEIGHT)))
