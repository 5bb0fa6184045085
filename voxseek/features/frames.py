"""Acoustic feature frames, and the interface of the front end that makes them."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Protocol

from voxseek.common.arrays import Floats, Ints
from voxseek.common.component import Component


@dataclass(frozen=True)
class Frames:
    """The frames of one channel that may be speech, in time order."""

    index: Ints  # [T], frame numbers from the start of the audio
    aligning: Floats  # [T, A], normalised over a sliding window
    describing: Floats  # [T, D], with the voice's own mean still in them
    loudness: Floats  # [T], decibels above the noise floor


class FrameStream(Protocol):
    """The state of a front end on one channel. How the samples are cut into calls changes nothing."""

    def feed(self, samples: Floats) -> Frames: ...

    def finish(self) -> Frames: ...


class FrontEnd(Component):
    @abstractmethod
    def stream(self) -> FrameStream:
        """Start on a channel of samples at `RATE`."""
