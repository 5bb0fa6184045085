"""MP3, MP2, ADTS and AMR: bare frames with no timestamps.

FFmpeg times them by counting what it could parse, so damage moves all that follows, and it seeks by
guessing. Walking the frame headers here gives exact times, and shows where bytes are lost. A seek index
keeps the runs of frames that the walk found, so that an excerpt need not read all that comes before it.
"""

import math
from bisect import bisect
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import itemgetter

import av
import numpy as np

from voxseek.audio.formats.track import RUN_UP_SECONDS, Packet, Track, decoded, new_decoder, silence, stamped
from voxseek.audio.source import Content
from voxseek.common.arrays import Bytes, Doubles, Ints
from voxseek.runtime.jit import kernel

_MPEG, _ADTS, _AMR, _AMR_WIDE = range(4)
# By decoder: the kind of header, and the samples by which encoders delay the sound.
CODECS = {
    "mp3float": (_MPEG, 1105),
    "mp2": (_MPEG, 481),
    "aac": (_ADTS, 1024),
    "amrnb": (_AMR, 0),
    "amrwb": (_AMR_WIDE, 0),
}

_MPEG_KILOBITS = np.array(
    [
        [0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0],  # MPEG-2 and 2.5
        [0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0],  # MPEG-1 layer 3
        [0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 0],  # MPEG-1 layer 2
    ]
)
_MPEG_RATES = np.array([[11025, 12000, 8000, 0], [0] * 4, [22050, 24000, 16000, 0], [44100, 48000, 32000, 0]])
_ADTS_RATES = np.array(
    [96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000, 7350, 0, 0, 0]
)
_AMR_BYTES = np.array(
    [
        [13, 14, 16, 18, 20, 21, 27, 32, 6, 0, 0, 0, 0, 0, 0, 1],
        [18, 24, 33, 37, 41, 47, 51, 59, 61, 6, 0, 0, 0, 0, 1, 1],
    ]
)
_SILENT_BYTES = 6  # AMR marks a pause with frames this small, which FFmpeg does not decode

_CHAIN = 6  # headers in a row that show that a match is no accident
_CHUNK_BYTES = 2**20
_MARGIN_BYTES = 2**16  # holds a chain of the largest frames
_NEIGHBOURS = 120  # stretches on each side of a hole that give its bit rate
_RUN = 80  # stretches in a run, at most
_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICS", b"#!AMR")

# A stretch is a quarter of a second of frames in a row. These are the columns of its table.
_OFFSET, _SIZE, _SAMPLES, _RATE, _SILENT = range(5)


@kernel
def _header(data: Bytes, at: int, kind: int) -> tuple[int, int, int]:
    """The bytes, samples and rate of the frame at `at`; no bytes if there is none."""
    if kind >= _AMR:
        wide = kind - _AMR
        valid = data[at] & 0x87 == 4 or data[at] == 0x78
        return _AMR_BYTES[wide, data[at] >> 3] if valid else 0, 160 << wide, 8000 << wide
    if at + 7 > len(data) or data[at] != 0xFF:
        return 0, 0, 0
    second, third = int(data[at + 1]), int(data[at + 2])
    if kind == _ADTS:
        rate = _ADTS_RATES[third >> 2 & 15]
        size = (int(data[at + 3]) & 3) << 11 | int(data[at + 4]) << 3 | int(data[at + 5]) >> 5
        valid = second & 0xF6 == 0xF0 and rate > 0 and size > 7
        return size if valid else 0, 1024 * (1 + (int(data[at + 6]) & 3)), rate
    version, layer = second >> 3 & 3, 4 - (second >> 1 & 3)
    rate = _MPEG_RATES[version, third >> 2 & 3]
    if second < 0xE0 or rate == 0 or not 2 <= layer <= 3:
        return 0, 0, 0
    kilobits = _MPEG_KILOBITS[4 - layer if version == 3 else 0, third >> 4]
    samples = 576 if layer == 3 and version != 3 else 1152
    return samples * kilobits * 125 // rate + (third >> 1 & 1) if kilobits else 0, samples, rate


@kernel
def _starts_chain(data: Bytes, at: int, kind: int, rate: int) -> bool:
    for count in range(_CHAIN):
        if at >= len(data):
            return count > 1
        size, _, next_rate = _header(data, at, kind)
        if size == 0 or next_rate != rate:
            return False
        at += size
    return True


@kernel
def _walk(data: Bytes, stop: int, kind: int, locked_rate: int, table: Ints) -> tuple[int, int, int]:
    """Fill `table` with stretches. Return their number, the bytes passed and the rate locked on to."""
    at = count = 0
    while at < stop and count < len(table):
        size, samples, rate = _header(data, at, kind)
        if (
            size == 0
            or at + size > len(data)
            or not (rate == locked_rate or _starts_chain(data, at, kind, rate))
        ):
            at += 1
            locked_rate = 0
            continue
        silent = size <= _SILENT_BYTES
        row = count - 1
        if (
            row < 0
            or rate != locked_rate
            or silent != table[row, _SILENT]
            or 4 * table[row, _SAMPLES] >= rate
        ):
            row = count
            count += 1
            table[row, _OFFSET], table[row, _RATE], table[row, _SILENT] = at, rate, silent
            table[row, _SIZE] = table[row, _SAMPLES] = 0
        table[row, _SIZE] += size
        table[row, _SAMPLES] += samples
        locked_rate = rate
        at += size
    return count, at, locked_rate


class FramedTrack(Track):
    tick = 1e-6

    def __init__(self, content: Content, stream: av.AudioStream, first_frame: int) -> None:
        self.channels = stream.codec_context.layout.nb_channels
        self.rate = stream.codec_context.sample_rate
        self._content = content
        self.codec = stream.codec_context.name
        self._kind, delay = CODECS[self.codec]
        self.origin = (
            float((stream.start_time or 0) * (stream.time_base or 0))
            or delay / stream.codec_context.sample_rate
        )
        self._stated_seconds = _xing_seconds(content, first_frame, stream.codec_context.sample_rate)
        self.seconds = self._stated_seconds
        self._first_frame = self._walked = first_frame
        self._locked_rate = 0
        self._table = np.zeros((0, 5), dtype=np.int64)
        self._runs: list[tuple[int, int, int, float]] | None = None  # offset, size, rate and time
        if known := content.recall("frames"):
            self._runs, self._length, self.seconds, self.cut_short = known

    def holds_frames(self) -> bool:
        """FFmpeg takes some other binary files for these formats, on the strength of a chance match."""
        if self._runs:
            return True
        self._walk_until(0)
        begins_well = self._first_frame == 0 or self._is_tag(0) or self._stated_seconds
        if not begins_well and _lengths(self._table).sum() < 1:
            return False
        return bool(4 * self._table[:, _SIZE].sum() > min(self._content.size - self._first_frame, 2**16))

    def frames(self, start: float, end: float) -> Iterator[av.AudioFrame | None]:
        decoders: dict[int, av.AudioCodecContext] = {}
        reached = None
        for row, time in self._stretches(start - RUN_UP_SECONDS, end + self.origin + RUN_UP_SECONDS):
            offset, size, samples, rate, silent = row.tolist()
            if reached is not None and offset != reached and not self._is_tag(reached):
                yield None
            reached = offset + size
            pts = round(time / self.tick)
            if silent:
                yield silence(samples, rate, pts)
                continue
            if rate not in decoders:
                decoders[rate] = new_decoder(self.codec, rate=rate, channels=self.channels)
            yield from decoded(decoders[rate], [stamped(self._content.read(offset, size), pts)])

    def lasts_beyond(self, seconds: float) -> bool:
        if self._runs:
            return self.length() > seconds
        return bool(self._times(seconds + RUN_UP_SECONDS)[-1] - self.origin > seconds)

    def length(self) -> float:
        if self._runs:
            return float(self._length)
        return float(self._times(math.inf)[-1] + _lengths(self._table)[-1] - self.origin)

    def coded(self) -> Iterator[bytes]:
        tables = []
        for table in chain([self._table], self._walk_on()):
            tables.append(table)
            for offset, size in table[:, [_OFFSET, _SIZE]].tolist():
                yield self._content.read(offset, size)
        self._table = np.concatenate(tables)
        if self._content.seek_index is not None:
            self._note_runs()

    def _stretches(self, start: float, end: float) -> Iterator[tuple[Ints, float]]:
        """Rows of the table with their times, from the last that starts before `start`."""
        if not self._runs:
            times = self._times(end)
            yield from _from_time(self._table, times, start)
            return
        first = max(0, bisect(self._runs, start, key=itemgetter(3)) - 1)
        scratch = np.empty((2 * _RUN, 5), dtype=np.int64)
        for offset, size, rate, time in islice(self._runs, first, None):
            data = np.frombuffer(self._content.read(offset, size), np.uint8)
            table = scratch[: _walk(data, size, self._kind, rate, scratch)[0]]
            table[:, _OFFSET] += offset
            yield from _from_time(table, time + np.cumsum(_lengths(table)) - _lengths(table), start)

    def _note_runs(self) -> None:
        """A run is frames of one rate with nothing between them."""
        times = self._times(math.inf)
        offsets, sizes, rates = self._table[:, [_OFFSET, _SIZE, _RATE]].T
        begins = np.arange(len(times)) % _RUN == 0
        begins[1:] |= (offsets[1:] != (offsets + sizes)[:-1]) | (rates[1:] != rates[:-1])
        at = np.flatnonzero(begins)
        columns = offsets[at], np.add.reduceat(sizes, at), rates[at], times[at].round(7)
        runs = list(zip(*(column.tolist() for column in columns), strict=True))
        self._content.note("frames", [runs, self.length(), self.seconds, self.cut_short])

    def _is_tag(self, offset: int) -> bool:
        return self._content.read(offset, 8).startswith(_TAGS)

    def _walk_until(self, seconds: float) -> None:
        tables = [self._table]
        reached = _lengths(self._table).sum()
        walk = self._walk_on()
        while reached <= seconds and (table := next(walk, None)) is not None:
            tables.append(table)
            reached += _lengths(table).sum()
        self._table = np.concatenate(tables)

    def _walk_on(self) -> Iterator[Ints]:
        """The table of each further chunk."""
        scratch = np.empty((4096, 5), dtype=np.int64)
        while self._walked < self._content.size:
            data = np.frombuffer(self._content.read(self._walked, _CHUNK_BYTES), np.uint8)
            stop = len(data) - _MARGIN_BYTES * (len(data) == _CHUNK_BYTES)
            count, passed, self._locked_rate = _walk(data, stop, self._kind, self._locked_rate, scratch)
            table = scratch[:count].copy()
            table[:, _OFFSET] += self._walked
            self._walked += passed
            yield table

    def _holes(self) -> Ints:
        """The bytes after each stretch that are neither frames nor tags."""
        ends = self._table[:, _OFFSET] + self._table[:, _SIZE]
        holes: Ints = np.append(self._table[1:, _OFFSET], self._walked) - ends
        holes[[row for row in np.flatnonzero(holes) if self._is_tag(ends[row])]] = 0
        return holes

    def _times(self, until: float) -> Doubles:
        """When each stretch starts, allowing for the time that the holes took."""
        self._walk_until(until)
        if self._holes().any():
            self._walk_until(math.inf)
        holes, lengths = self._holes(), _lengths(self._table)
        lost = np.zeros(len(holes))
        for row in np.flatnonzero(holes):
            near = slice(max(0, row - _NEIGHBOURS), row + _NEIGHBOURS)
            lost[row] = holes[row] * lengths[near].sum() / self._table[near, _SIZE].sum()
        self.cut_short = bool(holes[-1])
        if self._stated_seconds is None:
            self.seconds = float(lengths.sum() + lost.sum() - self.origin) if self.cut_short else None
        elif (missing := self._stated_seconds - lengths.sum()) > -0.1:
            if not self.cut_short and lost.any():
                lost *= max(0.0, missing) / lost.sum()
            self.cut_short &= bool(missing > 0.01)
        return np.cumsum(lengths + lost) - lengths - lost


def decoded_amr(decoder: av.AudioCodecContext, packets: Iterable[Packet]) -> Iterator[av.AudioFrame | None]:
    """For AMR in a container, where a packet may hold frames of speech and of pauses."""
    wide = decoder.name == "amrwb"
    sizes = _AMR_BYTES[int(wide)].tolist()
    for packet in packets:
        data, pts = bytes(packet), packet.pts
        at = 0
        while at < len(data):
            size = sizes[data[at] >> 3 & 15] or len(data)
            if size <= _SILENT_BYTES:
                yield silence(160 << wide, 8000 << wide, pts)
            else:
                yield from decoded(decoder, [stamped(data[at : at + size], pts)])
            at, pts = at + size, None


def _from_time(table: Ints, times: Doubles, start: float) -> Iterator[tuple[Ints, float]]:
    first = max(0, int(np.searchsorted(times, start)) - 1)
    return zip(table[first:], times[first:], strict=True)


def _lengths(table: Ints) -> Doubles:
    return table[:, _SAMPLES] / table[:, _RATE]


def _xing_seconds(content: Content, first_frame: int, rate: int) -> float | None:
    """The length that an MP3 encoder noted in a frame ahead of the sound."""
    offset = max(0, first_frame - 1500)
    head = content.read(offset, first_frame - offset)
    at = max(head.rfind(b"Xing\0\0\0"), head.rfind(b"Info\0\0\0"))
    if not 0 <= at <= len(head) - 12 or not head[at + 7] & 1:
        return None
    return int.from_bytes(head[at + 8 : at + 12]) * (1152 if rate >= 32000 else 576) / rate or None
