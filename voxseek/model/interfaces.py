"""The few interfaces that a recipe fills in, and the values that pass between them.

samples -FrontEnd-> Frames -Ubm-> Alignment -> Statistics -Scorer-> print or Query
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from voxseek.common.arrays import Bytes, Doubles, Floats, Ints
from voxseek.common.component import Component
from voxseek.common.spans import Span
from voxseek.common.units import FRAMES_PER_SECOND
from voxseek.features.frames import Frames


@dataclass(frozen=True)
class Alignment:
    """Each frame's likeliest Gaussians, best first, and their posteriors."""

    frames: Frames
    gaussians: NDArray[np.int32]  # [T, K]
    posteriors: Floats  # [T, K]


@dataclass(frozen=True)
class Statistics:
    """Baum-Welch statistics: all that a print needs to know of some frames. They add across segments."""

    counts: Floats  # [G], sum of posteriors
    sums: Floats  # [G, D], posterior-weighted sum of the describing features
    extra: Floats  # any further sums that the recipe keeps; may be empty

    def __add__(self, other: Statistics) -> Statistics:
        return Statistics(self.counts + other.counts, self.sums + other.sums, self.extra + other.extra)

    @property
    def seconds(self) -> float:
        return float(self.counts.sum()) / FRAMES_PER_SECOND


@dataclass(frozen=True)
class DiarizedVoice:
    """One person on one channel."""

    channel: int
    segments: list[Span]
    statistics: Statistics
    surest: list[Span]  # about 12 s of the clearest speech, spread over the recording
    neural_print: bytes | None = None  # where the second pass had a network


class Ubm(Component):
    """A universal background model."""

    @abstractmethod
    def align(self, frames: Frames) -> Alignment: ...

    @abstractmethod
    def statistics(self, alignment: Alignment, chosen: Ints | None = None) -> Statistics:
        """Sum the frames at the positions `chosen`, or all of them."""


class VoiceStream(Protocol):
    """The state of a diarizer on one channel."""

    def feed(self, alignment: Alignment) -> None: ...

    def finish(self) -> list[DiarizedVoice]: ...


class Diarizer(Component):
    @abstractmethod
    def stream(self, ubm: Ubm, channel: int) -> VoiceStream: ...


class Query(Protocol):
    """A target speaker, ready to score prints. It can be pickled, and scoring is thread-safe."""

    def rough(self, tiles: Bytes) -> Floats:
        """Phase 1: [tiles, scan_bytes, width] -> [tiles * width] scores that order prints roughly."""

    def exact(self, prints: Bytes) -> Floats:
        """Phase 2: [n, print_bytes] -> [n] normalised scores."""

    def chance(self, scores: Floats) -> Doubles:
        """The share of impostors who would score as high, going by the model's own cohort."""


class Scorer(Component):
    """Compresses a voice to a print of fixed size, and scores prints against a query."""

    methods: ClassVar[tuple[str, ...]] = ("ace",)

    @property
    @abstractmethod
    def print_bytes(self) -> int: ...

    @property
    @abstractmethod
    def scan_bytes(self) -> int:
        """How many leading bytes of a print phase 1 reads, column by column."""

    @abstractmethod
    def encode(self, statistics: Statistics) -> bytes: ...

    @abstractmethod
    def query(self, samples: Sequence[Statistics | bytes], method: str = "ace") -> Query:
        """Enrol one person from their samples, each statistics or a stored print."""

    @abstractmethod
    def vectors(self, prints: Bytes) -> Floats:
        """[n, print_bytes] -> [n, V] unit vectors whose dot products compare prints with each other."""
