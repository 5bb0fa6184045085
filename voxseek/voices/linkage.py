"""Average-linkage clustering with soft constraints, on ACE's and the network's cosines together."""

import numpy as np

from voxseek.common.arrays import Doubles, Floats, Ints
from voxseek.voices import thresholds
from voxseek.voices.clusters import Cluster

_ACE, _NETWORK, _MUST, _CANNOT = range(4)
_SAME_SPEECH = 1.1  # a higher corrected cosine is no surer
_UNINFORMATIVE = 0.97  # a network that finds even ACE's impostors so alike gets no say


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
        """Merge what is surely one person, never across a cannot-link. New pieces have only ACE to go by."""
        self._take_embeddings()
        margin = thresholds.SURELY_ONE - thresholds.ACE_BAR
        self._merge_down(self.at_least(thresholds.LEAST_PIECE), margin, veto=True)

    def merge_voices(self, margin: float, fewest: int = 1) -> None:
        """Merge for as long as two voices pass `margin`, by the embeddings that they have now."""
        self._take_embeddings()
        self._merge_down(self.at_least(thresholds.LEAST_VOICE), margin, fewest=fewest)

    def assign_remarks(self) -> None:
        """Give each cluster that is too small to be a voice to the likeliest voice, the longest first.

        A doubtful one stays out of that voice's prints, or is a voice after all if the network doubts it too.
        """
        voices = self.at_least(thresholds.LEAST_VOICE)
        for remark in sorted(set(self.clusters) - set(voices.tolist()), key=lambda n: -self.clusters[n].solo):
            (margins,) = self._margins(np.array([remark]), voices)
            trusted = margins.max() > thresholds.DOUBTFUL_MARGIN
            if trusted or not self._weights[_NETWORK, remark]:
                self._merge(voices[margins.argmax()], remark, trusted=trusted)
            else:
                voices = np.append(voices, remark)

    def _take_embeddings(self) -> None:
        """Also raise the bar for a network, or a recording, in which even ACE's impostors are alike."""
        embedded = {number: one for number, one in self.clusters.items() if one.embeddings}
        if len(embedded) < 2:
            return
        numbers, estimates = np.array(list(embedded)), [one.network for one in embedded.values()]
        totals, weights = np.array([one.total for one in estimates]), [one.weight for one in estimates]
        narrowband = np.multiply(weights, [one.narrowband for one in embedded.values()])
        products = totals @ totals.T - thresholds.NARROWBAND_RISE * np.outer(narrowband, narrowband)
        self._weights[_NETWORK] = 0
        unlike = np.triu(self._margins(numbers, numbers) < thresholds.SURELY_TWO - thresholds.ACE_BAR, 1)
        impostors = (products / np.outer(weights, weights))[unlike]
        if len(impostors) and np.median(impostors) > _UNINFORMATIVE:
            return
        self._weights[_NETWORK, numbers], self._sums[_NETWORK][np.ix_(numbers, numbers)] = weights, products
        usual = impostors.sum() / (len(impostors) + 1)  # shrunk, since a single pair may be ACE's mistake
        self._network_bar = max(thresholds.NETWORK_BAR, usual + thresholds.IMPOSTOR_GAP)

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
        solo = [[self.clusters[number].solo for number in some.tolist()] for some in (rows, columns)]
        shorter = np.minimum.outer(*solo)
        bar = self._network_bar + thresholds.LENGTH_RISE * shorter / (shorter + thresholds.HALF_RISE)
        by_network = np.minimum(sums[_NETWORK] / (weights[_NETWORK] + 1e-9), _SAME_SPEECH) - bar
        acoustic = by_ace + thresholds.NETWORK_WEIGHT * (weights[_NETWORK] > 0) * (by_network - by_ace)
        must, cannot = np.minimum(sums[_MUST:] / np.minimum.outer(self._talk[rows], self._talk[columns]), 1)
        return np.asarray(acoustic + thresholds.MUST_LINK * must - thresholds.CANNOT_LINK * cannot)
