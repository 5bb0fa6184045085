"""What every kind of file offers: sound tracks that decode to frames with timestamps."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import TypeAlias, cast

import av
import numpy as np

Packet: TypeAlias = "av.Packet[av.AudioStream]"

# Decoders and resamplers need a run-up before the first sample that counts.
RUN_UP_SECONDS = 1.0
SHORTEST_LOSS = 0.5  # seconds by which a file must fall short of its stated length to count as cut


class Join:
    """Marks where another file begins. Its timestamps hold exactly, whatever padding ended the last one."""


class Track(ABC):
    codec: str
    rate: int
    channels: int
    tick: float  # a frame's time is pts * tick - origin
    origin = 0.0
    delay = 0.0  # by which the track starts after the picture or another track
    seconds: float | None = None  # the length that the file promises
    cut_short = False  # the file stops in the middle of something
    longest_gap = math.inf  # a longer leap of the timestamps is a reset of the clock

    @abstractmethod
    def frames(self, start: float, end: float) -> Iterator[av.AudioFrame | Join | None]:
        """Frames from `start` or earlier, to `end` or later, with None for what would not decode."""

    @abstractmethod
    def lasts_beyond(self, seconds: float) -> bool:
        """Whether there is sound after this time, as far as can be told without decoding."""

    @abstractmethod
    def coded(self) -> Iterator[bytes]:
        """All of the coded sound, with no header or tag."""

    @abstractmethod
    def length(self) -> float:
        """The time at which the track ends, found without decoding."""

    def unreached(self) -> int | None:
        """The offset in the file of further sound, which needs a demuxer of its own."""
        return None

    def can_seek(self) -> bool:
        return True


@dataclass(frozen=True)
class Media:
    tracks: list[Track]
    seconds: float | None = None  # as the file states it
    recorded_at: datetime | None = None


def decoded(decoder: av.AudioCodecContext, packets: Iterable[Packet]) -> Iterator[av.AudioFrame | None]:
    decode = decoder.decode
    for packet in packets:
        try:
            yield from decode(packet)
        except av.FFmpegError:
            yield None


def new_decoder(codec: str, *, rate: int, channels: int) -> av.AudioCodecContext:
    decoder = av.CodecContext.create(codec, "r")
    assert isinstance(decoder, av.AudioCodecContext)
    decoder.sample_rate = rate
    decoder.layout = av.AudioLayout(f"{channels} channels")
    return decoder


def silence(samples: int, rate: int, pts: int | None) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(np.zeros((1, samples), np.float32), "fltp", "mono")
    frame.sample_rate, frame.pts = rate, pts
    return frame


def stamped(data: bytes, pts: int | None) -> Packet:
    # A packet that only wrapped `data` would lack the padding that decoders read.
    packet = cast(Packet, av.Packet(len(data)))
    packet.update(data)
    packet.pts = pts
    return packet
