"""Demuxing a file once for all of its sound tracks."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import cast

import av
from av.container import InputContainer
from av.stream import Discard

from voxseek.audio.formats.track import Packet

_MOST_RETRIES = 100
_BACKLOG_BYTES = 6 * 2**20  # for each channel: over half a minute of studio PCM
_PACKET_OVERHEAD_BYTES = 1024


def demuxed(container: InputContainer, streams: Sequence[av.AudioStream]) -> Iterator[Packet]:
    """A demuxer that gives up at damage usually finds its feet when it is asked again."""
    for stream in container.streams:
        if stream not in streams:
            stream.discard = Discard.all
    with suppress(IndexError):  # PyAV's last word on a file in which a stream appeared midway
        for _ in range(_MOST_RETRIES + (container.size or 0) // 2**14):
            with suppress(av.FFmpegError):
                yield from cast(Iterator[Packet], container.demux(streams))
                return


class SharedPass:
    """Tracks are read in step, so their packets wait only a little. A track that lags far is let go."""

    def __init__(self, container: InputContainer, streams: Sequence[av.AudioStream]) -> None:
        self.unclaimed = {stream.index: stream for stream in streams}
        self.stopped_early = False
        self._packets = self._read(container, streams)
        self._waiting: dict[int, deque[Packet]] = {stream.index: deque() for stream in streams}
        self._room = Counter({s.index: _BACKLOG_BYTES * s.codec_context.layout.nb_channels for s in streams})

    def packets(self, index: int) -> Iterator[Packet]:
        """One track's packets, up to the end or until it is let go."""
        return self._packets if len(self._room) == 1 else self._sorted_out(index)

    def let_go(self, index: int) -> bool:
        return index not in self._waiting

    def _read(self, container: InputContainer, streams: Sequence[av.AudioStream]) -> Iterator[Packet]:
        last: deque[Packet] = deque(maxlen=len(streams) + 1)  # Each stream ends with an empty packet.
        for packet in demuxed(container, streams):
            last.append(packet)
            yield packet
        # Pictures may go on after the sound, and a little of any file is its index and tags.
        if last and last[0].pos and not container.streams.video:
            self.stopped_early = last[0].pos + last[0].size < 0.9 * (container.size or 0) - 2**17

    def _sorted_out(self, index: int) -> Iterator[Packet]:
        while index in self._waiting:
            if waiting := self._waiting[index]:
                self._room[index] += waiting[0].size + _PACKET_OVERHEAD_BYTES
                yield waiting.popleft()
            elif (packet := next(self._packets, None)) is None:
                return
            elif (owner := packet.stream.index) in self._waiting:
                self._waiting[owner].append(packet)
                self._room[owner] -= packet.size + _PACKET_OVERHEAD_BYTES
                if self._room[owner] < 0:
                    del self._waiting[owner]
