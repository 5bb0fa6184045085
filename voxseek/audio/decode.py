"""From a file to 16 kHz samples."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import zip_longest
from typing import Self

import numpy as np

from voxseek.audio.channels import downmixed
from voxseek.audio.formats.recognise import recognise
from voxseek.audio.formats.track import Track
from voxseek.audio.source import Source as Source
from voxseek.audio.source import reading
from voxseek.audio.timeline import placed_samples
from voxseek.common import limits
from voxseek.common.arrays import Floats
from voxseek.common.spans import Span, merged
from voxseek.common.units import RATE
from voxseek.errors import InvalidInput, TooLong, UnreadableAudio
from voxseek.runtime.sandbox import heartbeat

_BLOCK = 20 * RATE
_PADDING_SECONDS = 0.25  # encoders add this much, which does not count against a limit
_OVERRUN_SECONDS = 120.0  # a file that runs on so far past its stated length is checked against the limit
_SEEK_PAST_SECONDS = 10.0


class AudioStream:
    """An open file. Iterating gives [channels, n] blocks in order, with zeros where sound was lost.

    Afterwards `seconds` is the length that was read, and `damage` the lost spans, in the file's own time.
    The samples are fit for analysis, at 16 kHz and with no DC offset, or with `own_rate` as they are.
    """

    def __init__(
        self, source: Source, start: float, end: float, max_seconds: float, *, own_rate: bool = False
    ) -> None:
        self._own_rate = own_rate
        self._start, self._end, self._max_seconds = start, end, max_seconds
        self.seconds = 0.0
        self.damage: list[Span] = []
        with reading(), ExitStack() as resources:
            media = recognise(source, resources)
            self.tracks = media.tracks
            self.rate = max(track.rate for track in media.tracks) if own_rate else RATE
            self.channels = sum(track.channels for track in media.tracks)
            self.declared_seconds = media.seconds
            self.recorded_at = media.recorded_at
            if (media.seconds or 0.0) > start + max_seconds:
                self.check_length()
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def __iter__(self) -> Iterator[Floats]:
        damage: list[Span] = []
        count = 0
        check_at = max(self._start, self.declared_seconds or 0.0) + _OVERRUN_SECONDS
        limit = self._start + self._max_seconds + _PADDING_SECONDS
        for block in self._blocks(self._start, self._end, limit, damage):
            count += block.shape[1]
            if self._start + count / self.rate > check_at:
                self.check_length()
                check_at = math.inf
            yield block
        self.seconds = count / self.rate
        self.damage = [
            Span(round(max(start, self._start), 3), round(min(end, self._end), 3))
            for start, end in merged(damage, gap=1.0)
            if end >= self._start and start < self._end
        ]
        if count == 0 and self._start > 0:
            raise InvalidInput(f"The audio ends before the start, {self._start:g} s.")
        if count == 0:
            raise UnreadableAudio("The file holds no sound: it stops after its header, or is damaged.")

    def mono(self, channel: int | None) -> Iterator[Floats]:
        """Blocks of one channel, or of all of them mixed so that copies neither double nor cancel."""
        if channel is None:
            return downmixed(self)
        self._check_channel(channel)
        return (block[channel] for block in self)

    def check_length(self) -> None:
        """Refuse a file that has sound past the limit, without decoding up to there."""
        limit = self._start + self._max_seconds + _PADDING_SECONDS
        with reading():
            if self._end > limit and any(track.lasts_beyond(limit) for track in self.tracks):
                raise self._too_long()

    def cut(self, wanted: Sequence[tuple[int, Span]]) -> list[Floats]:
        """The samples of each span of a channel. Spans that lie close together are decoded in one go."""
        for channel, _ in wanted:
            self._check_channel(channel)
        bounds = np.rint(np.array([span for _, span in wanted]).reshape(-1, 2) * self.rate).astype(np.int64)
        found: list[list[Floats]] = [[] for _ in wanted]
        for position, block in self.blocks_over([span for _, span in wanted]):
            within = (bounds - position).clip(0, block.shape[1])
            for index in np.flatnonzero(within[:, 0] < within[:, 1]).tolist():
                first, last = within[index]
                found[index].append(block[wanted[index][0], first:last].copy())
        return [_joined(parts) for parts in found]

    def blocks_over(self, spans: Sequence[Span]) -> Iterator[tuple[int, Floats]]:
        """Blocks that cover the spans, in order, each after the position of its first sample."""
        gap = _SEEK_PAST_SECONDS if all(track.can_seek() for track in self.tracks) else math.inf
        for start, end in merged(spans, gap=gap):
            position = round(start * self.rate)
            for block in self._blocks(start, end, math.inf, []):
                yield position, block
                position += block.shape[1]
                heartbeat(position / self.rate)

    def _check_channel(self, channel: int) -> None:
        if not 0 <= channel < self.channels:
            raise InvalidInput(
                f"There is no channel {channel}: the audio has {self.channels}, counted from 0."
            )

    def _too_long(self) -> TooLong:
        seconds = self._max_seconds
        size, unit = (3600, "hours") if seconds >= 7200 else (60, "minutes") if seconds >= 120 else (1, "s")
        return TooLong(f"The audio is longer than the limit of {seconds / size:g} {unit}.")

    def _blocks(self, start: float, end: float, limit: float, damage: list[Span]) -> Iterator[Floats]:
        tracks = [_in_blocks(self._samples(track, start, end, limit, damage)) for track in self.tracks]
        with reading():
            for parts in zip_longest(*tracks):
                block = parts[0] if len(parts) == 1 else self._side_by_side(parts)
                yield block if self._own_rate else _without_offset(block)

    def _samples(
        self, track: Track, start: float, end: float, limit: float, damage: list[Span]
    ) -> Iterator[Floats]:
        """One track from `start` to `end` exactly, with its gaps filled and its overlaps dropped."""
        reached = round(start * self.rate)
        last = round(min(end, 2.0**32) * self.rate)
        for position, samples in placed_samples(track, start, end, damage, self.rate):
            if min(position + samples.shape[1], last) > limit * self.rate:
                raise self._too_long()
            if position < start * self.rate:
                heartbeat(0)  # It can take long to reach the start in a file that cannot be sought.
            while reached < min(position, last):
                gap = min(position - reached, last - reached, _BLOCK)
                yield np.zeros((track.channels, gap), np.float32)
                reached += gap
            if reached < last:
                samples = samples[:, reached - position : last - position]
                yield samples
                reached += samples.shape[1]
            if reached >= last:
                return

    def _side_by_side(self, parts: Sequence[Floats | None]) -> Floats:
        length = max(part.shape[1] for part in parts if part is not None)
        block = np.zeros((self.channels, length), np.float32)
        row = 0
        for track, part in zip(self.tracks, parts, strict=True):
            if part is not None:
                block[row : row + track.channels, : part.shape[1]] = part
            row += track.channels
        return block


def open_audio(
    source: Source,
    *,
    start: float = 0.0,
    end: float | None = None,
    max_seconds: float = limits.RECORDING_SECONDS,
) -> AudioStream:
    """Open the part of a file between two times, of which at most `max_seconds` may be sound."""
    end = math.inf if end is None else end
    if not (0 <= start <= limits.RECORDING_SECONDS and end - start >= 1 / RATE):
        raise InvalidInput(
            f"The start must lie between 0 and {limits.RECORDING_SECONDS} s, and before the end."
        )
    return AudioStream(source, start, end, max_seconds)


def probe(source: Source, *, max_seconds: float = limits.RECORDING_SECONDS) -> float | None:
    """Check, without decoding it, that a file is audio within the limits. Return its stated length."""
    with open_audio(source, max_seconds=max_seconds) as stream:
        if stream.declared_seconds is None:
            stream.check_length()
        return stream.declared_seconds


def read_audio(
    source: Source, *, channel: int | None = None, start: float = 0.0, end: float | None = None
) -> Floats:
    with open_audio(source, start=start, end=end) as stream:
        return _joined(list(stream.mono(channel)))


def read_spans(source: Source, wanted: Sequence[tuple[int, Sequence[Span]]]) -> list[Floats]:
    """For each channel and its spans, their samples joined in the order given."""
    with open_audio(source) as stream:
        cuts = iter(stream.cut([(channel, span) for channel, spans in wanted for span in spans]))
    return [_joined([next(cuts) for _ in spans]) for _, spans in wanted]


def _joined(parts: list[Floats]) -> Floats:
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts, axis=-1) if parts else np.zeros(0, np.float32)


def _in_blocks(parts: Iterable[Floats]) -> Iterator[Floats]:
    waiting: list[Floats] = []
    room = _BLOCK
    for part in parts:
        while part.shape[1]:
            waiting.append(part[:, :room])
            part, room = part[:, room:], room - waiting[-1].shape[1]
            if room == 0:
                yield np.ascontiguousarray(_joined(waiting))
                waiting, room = [], _BLOCK
    if waiting:
        yield np.ascontiguousarray(_joined(waiting))


def _without_offset(block: Floats) -> Floats:
    """Take off a DC offset that stands out from chance. Digital silence stays zero."""
    for row in block:
        total = float(np.einsum("i->", row))
        if len(row) > RATE // 4 and total**2 > 0.05**2 * len(row) * float(row @ row):
            sounding = row != 0
            # Single zeros are samples like any other.
            sounding[1:-1] |= sounding[:-2] & sounding[2:]
            row -= sounding * np.float32(total / np.count_nonzero(sounding))
    return block
