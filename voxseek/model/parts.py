"""The few interfaces that a recipe fills in, and the values that pass between them.

samples -FrontEnd-> Frames -Background-> Alignment -> Statistics -Comparer-> print or Query
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from voxseek.arrays import Bytes, Doubles, Floats, Ints
from voxseek.spans import Span

RATE = 16_000
FRAMES_PER_SECOND = 100


class Part(ABC):
    """A dataclass of arrays, JSON values and other parts, stored in the model file under its `kind`.

    A kind reads "family/name". It is part of the file format, so it never changes meaning.
    """

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type[Part]]] = {}

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind is not None:
            cls.kind = kind
            Part.kinds[kind] = cls


@dataclass(frozen=True)
class Frames:
    """The frames of one channel that may be speech, in time order."""

    index: Ints  # [T], frame numbers from the start of the audio
    aligning: Floats  # [T, A], normalised over a sliding window
    describing: Floats  # [T, D], with the voice's own mean still in them
    loudness: Floats  # [T], decibels above the noise floor


@dataclass(frozen=True)
class Alignment:
    """Each frame's likeliest Gaussians, best first, and their posteriors."""

    frames: Frames
    gaussians: NDArray[np.int32]  # [T, K]
    posteriors: Floats  # [T, K]


@dataclass(frozen=True)
class Statistics:
    """All that a print needs to know of some frames. Statistics add across segments and clips."""

    counts: Floats  # [G], sum of posteriors
    sums: Floats  # [G, D], posterior-weighted sum of the describing features
    extra: Floats  # any further sums that the recipe keeps; may be empty

    def __add__(self, other: Statistics) -> Statistics:
        return Statistics(self.counts + other.counts, self.sums + other.sums, self.extra + other.extra)

    @property
    def seconds(self) -> float:
        return float(self.counts.sum()) / FRAMES_PER_SECOND


@dataclass(frozen=True)
class Voice:
    """One person on one channel."""

    channel: int
    segments: list[Span]
    statistics: Statistics
    surest: list[Span]  # about 12 s of the clearest speech, spread over the recording


class FrameStream(Protocol):
    """The state of a front end on one channel. How the samples are cut into calls changes nothing."""

    def feed(self, samples: Floats) -> Frames: ...

    def finish(self) -> Frames: ...


class FrontEnd(Part):
    @abstractmethod
    def stream(self) -> FrameStream:
        """Start on a channel of samples at `RATE`."""


class Background(Part):
    @abstractmethod
    def align(self, frames: Frames) -> Alignment: ...

    @abstractmethod
    def statistics(self, alignment: Alignment, chosen: Ints | None = None) -> Statistics:
        """Sum the frames at the positions `chosen`, or all of them."""


class VoiceStream(Protocol):
    """The state of a splitter on one channel."""

    def feed(self, alignment: Alignment) -> None: ...

    def finish(self) -> list[Voice]: ...


class Splitter(Part):
    @abstractmethod
    def stream(self, background: Background, channel: int) -> VoiceStream: ...


class Query(Protocol):
    """A wanted voice, ready to score prints. It can be pickled, and scoring is thread-safe."""

    def rough(self, tiles: Bytes) -> Floats:
        """Phase 1: [tiles, scan_bytes, width] -> [tiles * width] scores that order prints roughly."""

    def exact(self, prints: Bytes) -> Floats:
        """Phase 2: [n, print_bytes] -> [n] normalised scores."""

    def chance(self, scores: Floats) -> Doubles:
        """The share of other people who would score as high, going by the model's own cohort."""


class Comparer(Part):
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
        """Add up the evidence of one person's samples, each statistics or a stored print."""

    @abstractmethod
    def joined(self, prints: Sequence[bytes]) -> bytes:
        """One print for several that turned out to be one voice."""

    @abstractmethod
    def vectors(self, prints: Bytes) -> Floats:
        """[n, print_bytes] -> [n, V] unit vectors whose dot products compare prints with each other."""
