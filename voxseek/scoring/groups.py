"""The few broad groups that an archive's neural prints fall into, such as by channel, sex or language.

Strangers score higher, and spread wider, in a query's own group. Set against the whole archive, they would
pass for the wanted person, and that person's voices in other groups would be missed.
"""

from dataclasses import dataclass

import numpy as np

from voxseek.common.arrays import Doubles, Floats, Ints
from voxseek.scoring.calibration import WANTED_BY_ACE, Sample, other_people

_PEOPLE_FOR_A_GROUP_MORE = (30, 100, 250)
_AXES = 3
_ONE_PERSON, _REACH, _LARGEST_HANDICAP = 4.0, 3.0, 1.2  # deviates
_FALL = 2.7  # of the natural logarithm of a chance, for each deviate in the tail
_CHANCE_PAIRS = 5e-4  # Strangers make up about this share of pairs that seem one person.
_SHARED_PEOPLE = (0.15, 0.4)  # Such pairs between two groups, relative to those within them.
_STARTS, _ROUNDS = 5, 10
_PRIOR_MEAN, _PRIOR_VARIANCE = 1, 4  # In a group, the whole sample counts as so many people.


@dataclass(frozen=True)
class Groups:
    centres: Floats  # [D, G]

    @classmethod
    def fit(cls, vectors: Floats, weights: Floats, axes: Floats, people: int) -> "Groups":
        """k-means along the last of the principal `axes`, which are the widest."""
        count = 1 + int(np.searchsorted(_PEOPLE_FOR_A_GROUP_MORE, people))
        points, rng = vectors @ axes[:, -_AXES:], np.random.default_rng(0)
        chances = weights / weights.sum(dtype=np.float64)

        def settled(centres: Floats) -> Floats:
            for _ in range(_ROUNDS):
                members = (
                    np.eye(count, dtype=np.float32)[_fits(points, centres).argmax(axis=1)] * weights[:, None]
                )
                centres = points.T @ members / (members.sum(axis=0) + 1e-9)
            return centres

        starts = [points[rng.choice(len(points), count, replace=False, p=chances)].T for _ in range(_STARTS)]
        best = max(map(settled, starts), key=lambda centres: weights @ _fits(points, centres).max(axis=1))
        return cls(axes[:, -_AXES:] @ best)

    def of(self, vectors: Floats) -> Ints:
        return np.asarray(_fits(vectors, self.centres).argmax(axis=1))

    def moments(self, sample: Sample, groups: Ints) -> tuple[Doubles, Doubles]:
        """[G] means and standard deviations of other people's scores, given the sample's `groups`."""
        scores, members = sample.scores, np.eye(self.centres.shape[1])[groups]
        # Each group's best person sits out the first round: the wanted one would hide in a small group.
        best = sample.people[np.where(members, scores[:, None], -np.inf).argmax(axis=0)]
        others = other_people(sample.by_cohort, sample.people, WANTED_BY_ACE) & (
            sample.people[:, None] != best
        ).all(axis=1)
        means, deviations = np.zeros(len(best)), np.ones(len(best))
        for _ in range(3):
            weights = others * sample.weights / sample.weights.max()
            if len(best) == 1 or weights.sum() < 2 * _PRIOR_VARIANCE:
                break
            sizes, mean = weights @ members, weights @ scores / weights.sum()
            variance = weights @ (scores - mean) ** 2 / weights.sum()
            means = (weights * scores @ members + _PRIOR_MEAN * mean) / (sizes + _PRIOR_MEAN)
            scatter = weights * (scores - means[groups]) ** 2 @ members
            deviations = np.sqrt((scatter + _PRIOR_VARIANCE * variance) / (sizes + _PRIOR_VARIANCE)) + 1e-6
            others = other_people((scores - means[groups]) / deviations[groups], sample.people, sample.wanted)
        return means, deviations


def apartness(likeness: Floats, groups: Ints, weights: Doubles, count: int) -> Doubles:
    """[G, G]: 0 for groups that share their people, as channels do, and 1 for others, such as the sexes."""
    shared = np.zeros((count, count))
    for one, other in np.ndindex(count, count):
        rows, columns = np.flatnonzero(groups == one), np.flatnonzero(groups == other)
        pairs = np.outer(weights[rows], weights[columns]) * (rows[:, None] != columns)
        if pairs.any():
            block = likeness[np.ix_(rows, columns)]
            mean = np.average(block, weights=pairs)
            deviation = np.sqrt(np.pi / 2) * np.average(np.abs(block - mean), weights=pairs)
            shared[one, other] = np.average(block > mean + _ONE_PERSON * deviation, weights=pairs)
    within = np.sqrt(np.outer(shared.diagonal(), shared.diagonal()))
    return np.asarray(np.interp(shared / (within + _CHANCE_PAIRS), _SHARED_PEOPLE, (1, 0)))


def handicaps(means: Doubles, deviations: Doubles, apart: Doubles, shares: Doubles) -> Doubles:
    """[G] deviates: what each group keeps of its disadvantage against the group that scores highest."""
    reaches = means + _REACH * deviations
    kept = apart[reaches.argmax()] * np.minimum((reaches.max() - reaches) / deviations, _LARGEST_HANDICAP)
    # The chance that some groups lose goes to the others, so that it stays right for the whole archive.
    return np.asarray(kept + np.log(shares @ np.exp(-_FALL * kept)) / _FALL)


def _fits(points: Floats, centres: Floats) -> Floats:
    """Highest for the nearest centre."""
    return np.asarray(points @ centres - (centres**2).sum(axis=0) / 2)
