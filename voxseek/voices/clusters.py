"""What the second pass keeps of a cluster of pieces. All of it adds up when clusters merge."""

from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise
from operator import add
from statistics import fmean
from typing import NamedTuple

import numpy as np

from voxseek.common.arrays import Floats, Ints, Mask
from voxseek.common.units import FRAMES_PER_SECOND, RATE
from voxseek.model.interfaces import Statistics
from voxseek.neural.prints import EMBEDDED_SECONDS
from voxseek.voices.thresholds import NETWORK_HALF_NOISE
from voxseek.voices.turns import BRIDGED, runs_of

_LONGEST_STRETCH, _LONG_ENOUGH = 400, 300  # frames
_NARROWBAND = 1e-3  # of the power at 2 to 3.4 kHz, that a telephone line leaves above 4.4 kHz at most


@dataclass(frozen=True)
class Estimate:
    """A weighted sum of the unit vectors of some samples of speech.

    A cosine between short samples is low even for one person. The dot product of two `total / weight` is the
    mean cosine corrected for attenuation (Spearman, 1904), so that one threshold serves every length.
    """

    total: Floats
    weight: float

    @classmethod
    def of(cls, vector: Floats, seconds: float, half_noise: float) -> "Estimate":
        reliability = seconds / (seconds + half_noise)
        return cls(vector * np.float32(np.sqrt(reliability)), reliability)

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.total + other.total, self.weight + other.weight)


class Stretch(NamedTuple):
    """A few seconds of solo speech without a long pause."""

    quality: float
    start: int  # frame numbers
    end: int


class Embedding(NamedTuple):
    vector: Floats
    seconds: float
    narrowband: bool


@dataclass
class Cluster:
    ace: Estimate
    statistics: Statistics
    runs: list[Ints]  # of all its talk
    solo: float  # seconds
    speech: float  # the log-odds of being speech, summed over those seconds
    surest: list[Stretch]
    spare: list[Stretch]  # those whose samples are still at hand, and have not been embedded
    embeddings: list[Embedding] = field(default_factory=list)

    def absorb(self, other: "Cluster") -> None:
        self.ace += other.ace
        self.statistics += other.statistics
        self.runs += other.runs
        self.solo += other.solo
        self.speech += other.speech
        self.surest = best_stretches(self.surest + other.surest, EMBEDDED_SECONDS)
        self.spare += other.spare
        self.embeddings += other.embeddings

    @property
    def network(self) -> Estimate:
        """There must be an embedding."""
        each = (Estimate.of(one.vector, one.seconds, NETWORK_HALF_NOISE) for one in self.embeddings)
        return reduce(add, each)

    @property
    def narrowband(self) -> float:
        """The share of its embeddings that are of telephone speech. There must be one."""
        return fmean(one.narrowband for one in self.embeddings)


def is_narrowband(speech: Floats) -> bool:
    frames = np.resize(speech, (1 + len(speech) // 256, 256)) * np.hanning(256)
    power, hertz = (np.abs(np.fft.rfft(frames)) ** 2).sum(axis=0), np.fft.rfftfreq(256, 1 / RATE)
    inside, above = (power[slice(*hertz.searchsorted(band))].mean() for band in ((2000, 3400), (4400, 7000)))
    return bool(above < _NARROWBAND * inside)


def stretches_of(solo: Ints, anyone: Mask, first: int) -> list[Stretch]:
    """Cut up a piece's `solo` frames, in a chunk that begins at frame `first`. `anyone` marks all talk."""
    phrases: list[list[int]] = []
    for start, end in runs_of(solo).tolist():
        if phrases and start - phrases[-1][1] <= BRIDGED and not anyone[phrases[-1][1] : start].any():
            phrases[-1][1] = end
        else:
            phrases.append([start, end])
    stretches = []
    for start, end in phrases:
        # A long piece is the likeliest to be in the right cluster.
        quality = min(end - start, _LONG_ENOUGH) + len(solo) / 10
        edges = np.linspace(start, end, 2 + (end - start - 1) // _LONGEST_STRETCH).astype(np.int64) + first
        stretches += [Stretch(quality, *bounds) for bounds in pairwise(edges.tolist())]
    return stretches


def best_stretches(stretches: list[Stretch], seconds: float) -> list[Stretch]:
    """The best `seconds` of speech, or all of it, in time order."""
    chosen, left = [], round(seconds * FRAMES_PER_SECOND)
    for quality, start, end in sorted(stretches, reverse=True):
        if left <= 0:
            break
        chosen.append(Stretch(quality, start, min(end, start + left)))
        left -= end - start
    return sorted(chosen, key=lambda stretch: stretch.start)
