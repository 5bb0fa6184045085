"""From a file to samples."""

import io
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Self

import av
import numpy as np

from voxseek import limits
from voxseek.arrays import Floats
from voxseek.errors import TooLong, UnreadableAudio
from voxseek.model.parts import RATE
from voxseek.spans import Span

Source = Path | bytes


class AudioStream:
    def __init__(self, source: Source, start: float, end: float | None, max_seconds: float) -> None:
        self._file = io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
        try:
            self._container = av.open(self._file, "r", options={"protocol_whitelist": "none"})
            self._track = self._container.streams.audio[0]
        except (av.FFmpegError, IndexError) as error:
            self._file.close()
            raise UnreadableAudio("The file is not audio.") from error
        self._start, self._end, self._max_seconds = start, end, max_seconds
        self.channels: int = self._track.channels
        length = self._container.duration
        self.declared_seconds: float | None = length / 1e6 if length else None
        self.recorded_at: datetime | None = None
        self.seconds = 0.0
        self.damage: list[Span] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()
        self._file.close()

    def __iter__(self) -> Iterator[Floats]:
        resampler = av.AudioResampler("fltp", rate=RATE, frame_size=20 * RATE)
        position = 0
        for packet in self._container.demux(self._track):
            for frame in [*packet.decode(), *([] if packet.size else [None])]:
                for piece in resampler.resample(frame):
                    last = None if self._end is None else max(0, round(self._end * RATE) - position)
                    block = piece.to_ndarray()[:, max(0, round(self._start * RATE) - position) : last]
                    position += piece.samples
                    self.seconds += block.shape[1] / RATE
                    if self.seconds > self._max_seconds:
                        raise TooLong(f"The audio is longer than {self._max_seconds:g} seconds.")
                    if block.size:
                        yield block.astype(np.float32)


def open_audio(
    source: Source,
    *,
    start: float = 0.0,
    end: float | None = None,
    max_seconds: float = limits.RECORDING_SECONDS,
) -> AudioStream:
    return AudioStream(source, start, end, max_seconds)


def probe(source: Source, *, max_seconds: float = limits.RECORDING_SECONDS) -> float | None:
    with open_audio(source, max_seconds=max_seconds) as stream:
        return stream.declared_seconds


def read_audio(
    source: Source, *, channel: int | None = None, start: float = 0.0, end: float | None = None
) -> Floats:
    with open_audio(source, start=start, end=end) as stream:
        pieces = [block.mean(axis=0) if channel is None else block[channel] for block in stream]
    return np.concatenate([np.zeros(0, np.float32), *pieces])


def read_spans(source: Source, wanted: Sequence[tuple[int, Sequence[Span]]]) -> list[Floats]:
    result = []
    for channel, spans in wanted:
        samples = read_audio(source, channel=channel)
        pieces = [samples[round(start * RATE) : round(end * RATE)] for start, end in spans]
        result.append(np.concatenate([samples[:0], *pieces]))
    return result
