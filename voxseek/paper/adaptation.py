"""MAP adaptation of the background model, for many recordings at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxseek.common.arrays import Floats, Ints
from voxseek.common.component import Component
from voxseek.paper.top_n import TopNGmm, each_gaussian


@dataclass(frozen=True)
class WhitenedStats:
    """The Baum-Welch statistics of n recordings."""

    counts: Floats  # [n, G]
    sums: Floats  # [n, G, D], of the frames' whitened distances from each Gaussian's mean

    @classmethod
    def of(cls, ubm: TopNGmm, counts: Floats, sums: Floats) -> "WhitenedStats":
        """From the posterior-weighted sums of the frames themselves."""
        return cls(counts, each_gaussian(ubm.whitening, sums - counts[:, :, None] * ubm.means))

    @classmethod
    def stacked(cls, parts: Sequence["WhitenedStats"]) -> "WhitenedStats":
        return cls(np.concatenate([p.counts for p in parts]), np.concatenate([p.sums for p in parts]))

    def __getitem__(self, rows: slice) -> "WhitenedStats":
        return WhitenedStats(self.counts[rows], self.sums[rows])

    def pooled(self, groups: Ints | None = None) -> "WhitenedStats":
        """Summed within each group number, or over all."""
        groups = np.zeros(len(self.counts), np.int64) if groups is None else groups
        members = (np.arange(groups.max() + 1)[:, None] == groups).astype(np.float32)
        return WhitenedStats(members @ self.counts, np.tensordot(members, self.sums, 1))

    def offsets(self, relevance: float) -> Floats:
        return self.sums / (self.counts + np.float32(relevance))[:, :, None]


@dataclass(frozen=True)
class AdaptedGmms(Component, kind="paper/adapted"):
    """n GMMs that share the background model's Gaussians."""

    weights: Floats  # [n, G]
    offsets: Floats  # [n, G, D], whitened steps from the background's means
    widening: Floats  # [n, G], factors on the background's covariances

    @classmethod
    def stacked(cls, parts: Sequence["AdaptedGmms"]) -> "AdaptedGmms":
        return cls(
            *map(np.concatenate, zip(*((p.weights, p.offsets, p.widening) for p in parts), strict=True))
        )

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: slice) -> "AdaptedGmms":
        return AdaptedGmms(self.weights[rows], self.offsets[rows], self.widening[rows])

    def means(self, ubm: TopNGmm) -> Floats:
        return ubm.means + each_gaussian(ubm.colouring, self.offsets)

    def mixture(self, ubm: TopNGmm, number: int) -> TopNGmm:
        one = self[number : number + 1]
        covariances = (ubm.matrices * one.widening[0, :, None, None]).astype(np.float32)
        return TopNGmm(one.weights[0], one.means(ubm)[0], covariances)

    def biases(self, ubm: TopNGmm) -> Floats:
        """[n, G]: each Gaussian's log ratio against the background's, at the background's mean."""
        squares = np.einsum("ngd,ngd->ng", self.offsets, self.offsets)
        return np.asarray(np.log(self.weights / ubm.weights) - squares / 2, np.float32)


def map_adapted(ubm: TopNGmm, stats: WhitenedStats, relevance: float, *, weights: bool) -> AdaptedGmms:
    """Move each mean, and each weight if asked, towards the data by n / (n + relevance)."""
    counts = stats.counts
    trust = counts / (counts + np.float32(relevance)) if weights else np.zeros_like(counts)
    mixed = trust * _shares(counts) + (1 - trust) * ubm.weights
    return AdaptedGmms(_shares(mixed), stats.offsets(relevance), np.ones_like(counts))


def expected(stats: WhitenedStats, relevance: float) -> AdaptedGmms:
    """E-ACE's model: the data's own weights, and Gaussians widened by the doubt about their means."""
    widening = 1 + 1 / (stats.counts + np.float32(relevance))
    return AdaptedGmms(_shares(stats.counts), stats.offsets(relevance), widening)


def _shares(counts: Floats) -> Floats:
    return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9), np.float32)
