"""The papers' universal background models (UBMs): one that adapts to voices, one that names events."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voxseek.common.arrays import Floats, Ints
from voxseek.features.frames import Frames
from voxseek.model.interfaces import Alignment, Statistics, Ubm
from voxseek.paper.adaptation import WhitenedStats
from voxseek.paper.front_end import LINEAR, MEL
from voxseek.paper.speech import EventDictionary, Speech
from voxseek.paper.top_n import TopNGmm, weighted_sums
from voxseek.paper.tree import Shortlists


@dataclass(frozen=True)
class PaperUbm(Ubm, kind="paper/background"):
    mixtures: tuple[TopNGmm, ...]  # one for each kind of covariance; archives use the first
    shortlists: Shortlists  # of the first mixture
    top: int
    event_mixture: TopNGmm
    dictionaries: tuple[EventDictionary, ...]  # archives use the first
    event_order: int

    def align(self, frames: Frames) -> Alignment:
        top = self.shortlists.top(self.mixtures[0], frames.aligning[:, MEL], self.top)
        return Alignment(frames, top.gaussians, top.posteriors)

    def statistics(self, alignment: Alignment, chosen: Ints | None = None) -> Statistics:
        """The sums are of the warped cepstra, which keep no mean, and `extra` counts n-grams of events."""
        rows = slice(None) if chosen is None else chosen
        features, index = alignment.frames.aligning[rows], alignment.frames.index[rows]
        gaussians, posteriors = alignment.gaussians[rows], alignment.posteriors[rows]
        counts, sums = counts_and_sums(features[:, MEL], gaussians, posteriors, len(self.mixtures[0].weights))
        dictionary = self.dictionaries[0]
        numbers = dictionary.ngrams(self._events(features), index, self.event_order)
        bag = np.bincount(numbers, minlength=dictionary.possible(self.event_order))
        return Statistics(counts, sums, bag.astype(np.float32))

    def speech(self, features: Floats, index: Ints) -> Speech:
        return Speech(features[:, MEL].copy(), self._events(features), index)

    def _events(self, features: Floats) -> Ints:
        return self.event_mixture.best(features[:, LINEAR])


def joined(pieces: Sequence[Frames]) -> tuple[Floats, Ints]:
    """The aligning features of some pieces end to end, and frame numbers that keep their pauses."""
    index = np.concatenate([piece.index for piece in pieces])
    numbers = np.cumsum(1 + (np.diff(index, prepend=-1) != 1))
    return np.concatenate([piece.aligning for piece in pieces]), numbers


def counts_and_sums(
    points: Floats, gaussians: NDArray[np.int32], posteriors: Floats, size: int
) -> tuple[Floats, Floats]:
    totals = weighted_sums(np.pad(points, ((0, 0), (1, 0)), constant_values=1), gaussians, posteriors, size)
    return totals[:, 0].copy(), totals[:, 1:].copy()


def whitened_stats(
    recordings: Sequence[Speech], mixture: TopNGmm, top: int, shortlists: Shortlists | None = None
) -> WhitenedStats:
    """Align recordings, through the tree if it is given, and sum them."""
    counts = np.empty((len(recordings), len(mixture.weights)), np.float32)
    sums = np.empty((len(recordings), *mixture.means.shape), np.float32)
    for n, points in enumerate(one.cepstra for one in recordings):
        best = shortlists.top(mixture, points, top) if shortlists else mixture.top(points, top)
        counts[n], sums[n] = counts_and_sums(points, best.gaussians, best.posteriors, counts.shape[1])
    return WhitenedStats.of(mixture, counts, sums)
