"""A query of the paper recipe, ready to score prints by ACE, by acoustic events or by both."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from voxseek.common.arrays import Bytes, Doubles, Floats
from voxseek.common.component import Component
from voxseek.paper.compression import GmmCodec, floats_in
from voxseek.paper.normalisation import ScoreNorm

FIRST, SECOND = 0, 1  # the phases
T_NORM_BYTES = 2 * 4 * 4


@dataclass(frozen=True)
class PrintLayout:
    """Where a print keeps what."""

    event_bytes: int  # a byte for each n-gram: the root of its count, relative to the largest

    @property
    def events(self) -> slice:
        return slice(0, self.event_bytes)

    @property
    def t_norm(self) -> slice:
        """For each phase: its sex, the score of that sex's model, and the mean and scale of its T-norm."""
        return slice(self.event_bytes, self.event_bytes + T_NORM_BYTES)

    @property
    def gmm(self) -> slice:
        return slice(self.t_norm.stop, None)


def event_code(counts: Floats) -> bytes:
    return bytes(np.rint(255 * np.sqrt(counts / max(counts.max(), 1e-9))).astype(np.uint8))


def event_frequencies(codes: Bytes) -> Floats:
    squares = np.square(codes, dtype=np.float32)
    squares /= np.maximum(squares.sum(axis=1, keepdims=True), 1)
    return squares


class QueryMethod(Protocol):
    def scores(self, prints: Bytes, phase: int) -> Floats: ...


@dataclass(frozen=True)
class AceMethod:
    layout: PrintLayout
    codec: GmmCodec
    kept: tuple[int, int]  # the Gaussians that each phase reads
    offsets: Floats  # [G, D]
    biases: Floats  # [G]
    z_norms: tuple[ScoreNorm, ...] = ()  # by phase, with a row for each sex

    def ratios(self, prints: Bytes, phase: int) -> Floats:
        """Against the background model of each print's sex."""
        ratios = self.codec.ratios(prints[:, self.layout.gmm], self.offsets, self.biases, self.kept[phase])
        return ratios - self._t_norm(prints, phase)[:, 1]

    def scores(self, prints: Bytes, phase: int) -> Floats:
        sexes, _, t_mean, t_scale = self._t_norm(prints, phase).T
        z_mean, z_scale = (row.take(sexes > 0, mode="clip") for row in self.z_norms[phase])
        return np.asarray(((self.ratios(prints, phase) - z_mean) * z_scale - t_mean) * t_scale)

    def _t_norm(self, prints: Bytes, phase: int) -> Floats:
        return floats_in(prints[:, self.layout.t_norm]).reshape(len(prints), 2, 4)[:, phase]


@dataclass(frozen=True)
class EventMethod:
    """Both phases are the same, since one dot product is all there is to do."""

    layout: PrintLayout
    weights: Floats
    bias: float

    def scores(self, prints: Bytes, phase: int) -> Floats:
        return event_frequencies(prints[:, self.layout.events]) @ self.weights + np.float32(self.bias)


@dataclass(frozen=True)
class ImpostorScores(Component, kind="paper/null"):
    """How impostors score: as the cohort did, and with an exponential tail beyond its top fiftieth."""

    quantiles: Doubles
    log_shares: Doubles
    decay: float

    @classmethod
    def fit(cls, scores: Floats) -> "ImpostorScores":
        shares = np.geomspace(1, 0.02, 32)
        quantiles = np.quantile(scores.astype(np.float64), 1 - shares)
        excess = scores[scores >= quantiles[-1]] - quantiles[-1]
        # A small cohort shows little of the tail, which is never taken to fall faster than this.
        return cls(quantiles, np.log(shares), max(float(excess.mean()), 0.3 * float(scores.std()), 1e-3))

    def chance(self, scores: Floats) -> Doubles:
        beyond = np.maximum(scores - self.quantiles[-1], 0) / self.decay
        return np.asarray(np.exp(np.interp(scores, self.quantiles, self.log_shares) - beyond))


@dataclass(frozen=True)
class PaperQuery:
    """The unweighted mean of its scorers, whose scores are all in standard deviations."""

    scorers: tuple[QueryMethod, ...]
    null: ImpostorScores

    def rough(self, tiles: Bytes) -> Floats:
        scores = [mean_scores(self.scorers, tile.T, FIRST) for tile in tiles]
        return np.array(scores, np.float32).ravel()

    def exact(self, prints: Bytes) -> Floats:
        return mean_scores(self.scorers, prints, SECOND)

    def chance(self, scores: Floats) -> Doubles:
        return self.null.chance(scores)


def mean_scores(scorers: tuple[QueryMethod, ...], prints: Bytes, phase: int) -> Floats:
    return np.asarray(np.mean([scorer.scores(prints, phase) for scorer in scorers], axis=0), np.float32)
