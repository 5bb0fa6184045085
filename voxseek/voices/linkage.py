"""Average-linkage clustering with soft constraints, on ACE's and the network's cosines together."""

import numpy as np

from voxseek.common.arrays import Doubles, Floats, Ints
from voxseek.voices import thresholds
from voxseek.voices.clusters import Cluster

_ACE, _NETWORK, _MUST, _CANNOT = range(4)
_SAME_SPEECH = 1.1  # a higher corrected cosine is no surer
_MOST_ALIKE = 0.75  # impostors; above this the clusters may be one person
_UNINFORMATIVE = 0.97  # a network that finds even ACE's impostors so alike gets no say
_DOUBTFUL = -0.1  # a remark with a lower margin is credited to a voice, but kept out of its prints


class Linkage:
    """Keeps sums over the pairs of members of each two clusters, from which their margins follow."""

    def __init__(self, clusters: list[Cluster], links: Floats) -> None:
        """`links` are as `pieces.constraints` gives them."""
        self.clusters = dict(enumerate(clusters))
        totals = np.array([cluster.ace.total for cluster in clusters])
        self._talk = np.array([sum(int(np.diff(runs).sum()) for runs in one.runs) for one in clusters], float)
        links = links * np.minimum.outer(self._talk, self._talk)
        self._sums = np.array([totals @ totals.T, 0 * links, links.clip(min=0), (-links).clip(min=0)])
        self._weights = np.array([[cluster.ace.weight for cluster in clusters], [0] * len(clusters)])
        self._network_bar = thresholds.NETWORK_BAR

    def at_least(self, seconds: float) -> Ints:
        """The clusters with so much solo speech, or else the one with most."""
        seconds = min(seconds, max(cluster.solo for cluster in self.clusters.values()))
        return np.array([number for number, cluster in self.clusters.items() if cluster.solo >= seconds])

    def merge_sure(self) -> None:
        """Merge by ACE alone what is surely one person, and never across a cannot-link."""
        margin = thresholds.SURELY_ONE - thresholds.ACE_BAR
        self._merge_down(self.at_least(thresholds.LEAST_PIECE), margin, veto=True)

    def merge_voices(self, margin: float, fewest: int = 1) -> None:
        """Merge for as long as two voices pass `margin`, by the embeddings that they have now."""
        self._take_embeddings()
        self._merge_down(self.at_least(thresholds.LEAST_VOICE), margin, fewest=fewest)

    def assign_remarks(self) -> None:
        """Give each cluster that is too small to be a voice to the likeliest voice, the longest first."""
        voices = self.at_least(thresholds.LEAST_VOICE)
        for remark in sorted(set(self.clusters) - set(voices.tolist()), key=lambda n: -self.clusters[n].solo):
            (margins,) = self._margins(np.array([remark]), voices)
            self._merge(voices[margins.argmax()], remark, trusted=margins.max() > _DOUBTFUL)

    def _take_embeddings(self) -> None:
        """Also move the network's bar: the people on one telephone line all sound alike to it."""
        estimates = {number: one.network for number, one in self.clusters.items() if one.embeddings}
        if len(estimates) < 2:
            return
        numbers, totals = np.array(list(estimates)), np.array([one.total for one in estimates.values()])
        weights, products = np.array([one.weight for one in estimates.values()]), totals @ totals.T
        cosines, pairs = products / np.outer(weights, weights), np.ix_(numbers, numbers)
        self._weights[_NETWORK] = 0
        unlike = np.triu(self._margins(numbers, numbers) < thresholds.SURELY_TWO - thresholds.ACE_BAR, 1)
        if unlike.any() and np.median(cosines[unlike]) > _UNINFORMATIVE:
            return
        self._weights[_NETWORK, numbers], self._sums[_NETWORK][pairs] = weights, products
        if len(impostors := cosines[unlike | np.triu(self._margins(numbers, numbers) < 0, 1)]):
            usual = min(float(np.median(impostors)), _MOST_ALIKE)
            self._network_bar = thresholds.NETWORK_BAR + thresholds.ADAPTATION * (
                usual - thresholds.USUAL_IMPOSTOR
            )

    def _merge_down(self, numbers: Ints, least: float, *, veto: bool = False, fewest: int = 1) -> None:
        while len(numbers) > fewest:
            margins = np.triu(self._margins(numbers, numbers), 1)
            if veto:
                margins *= self._sums[_CANNOT][np.ix_(numbers, numbers)] == 0
            first, second = np.unravel_index(margins.argmax(), margins.shape)
            if margins[first, second] <= least:
                return
            self._merge(numbers[first], numbers[second], trusted=True)
            numbers = np.delete(numbers, second)

    def _merge(self, kept: int, gone: int, *, trusted: bool) -> None:
        self._sums[:, kept] += self._sums[:, gone]
        self._sums[:, :, kept] += self._sums[:, :, gone]
        self._weights[:, kept] += self._weights[:, gone]
        self._talk[kept] += self._talk[gone]
        if trusted:
            self.clusters[kept].absorb(self.clusters.pop(gone))
        else:
            self.clusters[kept].runs += self.clusters.pop(gone).runs

    def _margins(self, rows: Ints, columns: Ints) -> Doubles:
        """Above zero where two clusters are more likely one person than two."""
        sums = self._sums[:, rows[:, None], columns]
        weights = self._weights[:, rows, None] * self._weights[:, None, columns]
        by_ace = sums[_ACE] / (weights[_ACE] + 0.01) - thresholds.ACE_BAR
        by_network = np.minimum(sums[_NETWORK] / (weights[_NETWORK] + 1e-9), _SAME_SPEECH) - self._network_bar
        acoustic = by_ace + thresholds.NETWORK_WEIGHT * (weights[_NETWORK] > 0) * (by_network - by_ace)

        must, cannot = np.minimum(sums[_MUST:] / np.minimum.outer(self._talk[rows], self._talk[columns]), 1)
        solo = [[self.clusters[number].solo for number in some.tolist()] for some in (rows, columns)]
        brief = thresholds.BRIEF_LINK / (np.minimum.outer(*solo) + 0.1)
        links = (thresholds.MUST_LINK + brief) * must - (thresholds.CANNOT_LINK + brief) * cannot
        return np.asarray(acoustic + links)
