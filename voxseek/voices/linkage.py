"""Constrained average-linkage clustering of pieces, on ACE's and the network's cosines together.

A cosine between short samples is low even for one person. So each is corrected for attenuation (Spearman,
1904), to what long samples would give, and one threshold serves every length.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxseek.common.arrays import Doubles, Floats, Ints

# The seconds of speech at which half of a vector is noise.
ACE_HALF, NETWORK_HALF = 5.0, 1.2

# The thresholds of the second pass, on corrected cosines.
SURELY_ONE = 0.55  # by ACE: such pieces are embedded as one
ONE_BY_ACE = 0.33  # where the network has no say
ONE_BY_NETWORK = 0.88  # the two margins are added, so either can veto
NETWORK_WEIGHT = 0.6
CONSTRAINT = 0.12  # what a full must-link or cannot-link adds to the margin
SMALL = 0.0
LEAST_VOICE = 1.5  # seconds of solo speech; a smaller cluster goes to the likeliest voice


@dataclass(frozen=True)
class Estimate:
    """A weighted sum of unit vectors. The dot product of two means is their corrected cosine."""

    total: Floats
    weight: float

    @classmethod
    def of(cls, vector: Floats, seconds: float, half: float) -> "Estimate":
        reliability = seconds / (seconds + half)
        return cls(vector * np.float32(np.sqrt(reliability)), reliability)

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.total + other.total, self.weight + other.weight)


class Linkage:
    """Clusters are numbered by their first member. Sums over pairs of members give their margins."""

    def __init__(self, ace: Sequence[Estimate], talk: Doubles, solo: Doubles, links: Floats) -> None:
        totals = np.array([one.total for one in ace])
        self.labels = np.arange(len(ace))
        self.cosines = totals @ totals.T
        # Rows of `_sums` and `_sizes`: ACE, the network, the constraints; and the solo speech.
        self._sums = np.array([self.cosines, np.zeros_like(links), links * np.minimum.outer(talk, talk)])
        self._sizes = np.array([[one.weight for one in ace], np.zeros(len(ace)), talk, solo])

    @property
    def clusters(self) -> Ints:
        return np.unique(self.labels)

    @property
    def voices(self) -> Ints:
        """The clusters that are large enough to stand alone, or else the largest."""
        solo = self._sizes[3, self.clusters]
        return self.clusters[solo >= min(LEAST_VOICE, solo.max())]

    def set_embeddings(self, estimates: dict[int, Estimate]) -> None:
        """What the network makes of some clusters."""
        clusters, totals = list(estimates), np.array([one.total for one in estimates.values()])
        self._sums[1][np.ix_(clusters, clusters)] = totals @ totals.T
        self._sizes[1, clusters] = [one.weight for one in estimates.values()]

    def merge_down_to(self, least: float, clusters: Ints) -> None:
        """Merge the best pair of `clusters` for as long as its margin is above `least`."""
        while len(clusters) > 1:
            margins = self.margins(clusters, clusters)
            np.fill_diagonal(margins, -np.inf)
            first, second = sorted(np.unravel_index(margins.argmax(), margins.shape))
            if margins[first, second] <= least:
                return
            self.merge(clusters[first], clusters[second])
            clusters = np.delete(clusters, second)

    def merge(self, kept: int, gone: int) -> None:
        self._sums[:, kept] += self._sums[:, gone]
        self._sums[:, :, kept] += self._sums[:, :, gone]
        self._sizes[:, kept] += self._sizes[:, gone]
        self.labels[self.labels == gone] = kept

    def margins(self, rows: Ints, columns: Ints) -> Doubles:
        """Above zero where two clusters are more likely one person than two."""
        ace, network, links = self._sums[:, rows[:, None], columns]
        first, second = self._sizes[:, rows, None], self._sizes[:, None, columns]
        by_ace = ace / (first[0] * second[0] + 1e-2) - ONE_BY_ACE
        embedded = first[1] * second[1]
        by_network = np.minimum(network / np.maximum(embedded, 1e-9), 1.1) - ONE_BY_NETWORK
        acoustic = by_ace + NETWORK_WEIGHT * (embedded > 0) * (by_network - by_ace)
        small = SMALL / np.maximum(np.minimum(first[3], second[3]), 1) * (embedded > 0)
        return np.asarray(
            acoustic + small + CONSTRAINT * (links / np.minimum(first[2], second[2])).clip(-1, 1)
        )
