"""Files that FFmpeg takes apart: containers whose packets carry timestamps."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from itertools import chain, count, islice, pairwise
from operator import itemgetter

import av
from av.container import InputContainer

from voxseek.audio.formats import demuxers, mpegts, ogg
from voxseek.audio.formats.demuxers import open_container, sound_streams
from voxseek.audio.formats.framed import decoded_amr
from voxseek.audio.formats.interleaved import SharedPass, demuxed
from voxseek.audio.formats.track import RUN_UP_SECONDS, Packet, Track, decoded
from voxseek.audio.source import Content
from voxseek.common import limits
from voxseek.runtime.sandbox import heartbeat

_LONGEST_DROPOUT = 3600.0
_SEEK_FROM_SECONDS = 10.0
_MOST_UNTIMED_PACKETS = 1000
_TRAILER_BYTES = 2**22  # an index or tags, after the last packet
# These read to the end of the file, or `joins` has split them.
_NEVER_STOP_EARLY = (
    *demuxers.ELEMENTARY,
    demuxers.MOV,
    demuxers.MATROSKA,
    "avi",
    "flac",
    "flv",
    "ogg",
    "wav",
)


def container_tracks(
    content: Content, container: InputContainer, resources: ExitStack, *, ignore_length: bool
) -> list["ContainerTrack"]:
    streams = sound_streams(container)
    shared = SharedPass(container, streams)
    reopen = partial(open_container, content, ignore_length=ignore_length)
    return [ContainerTrack(content, stream, shared, reopen, resources) for stream in streams]


class ContainerTrack(Track):
    def __init__(
        self,
        content: Content,
        stream: av.AudioStream,
        shared: SharedPass,
        reopen: Callable[[], InputContainer],
        resources: ExitStack,
    ) -> None:
        container = stream.container
        assert isinstance(container, InputContainer)
        self._content, self._index, self._shared, self._open = content, stream.index, shared, reopen
        self._format = container.format.name
        self._resources = resources
        self.codec, self.rate = stream.codec_context.name, stream.codec_context.sample_rate
        self.channels = stream.codec_context.layout.nb_channels
        self.tick = float(stream.time_base or 1)
        self._seeks_truly = self._format in demuxers.SEEK_TRULY or self.codec.startswith("pcm_")
        self._has_video = bool(container.streams.video)
        self._formless = [
            other.id for other in container.streams.audio if other not in sound_streams(container)
        ]
        self.origin = _origin(container, stream)
        if self._format == "ogg" and self.codec == "flac":  # FFmpeg says that it starts at zero.
            with reopen() as other:
                self.origin = self.tick * next((packet.pts or 0 for packet in self._packets(other)), 0)
        self.delay = max(0.0, self._time(stream.start_time or 0))
        self.seconds = _promised_seconds(stream, self._format, self.origin)
        self.cut_short = _ends_abruptly(content, self._format)
        if self._format in demuxers.BROADCAST:
            self.longest_gap = _LONGEST_DROPOUT

    def frames(self, start: float, end: float) -> Iterator[av.AudioFrame | None]:
        if start > _SEEK_FROM_SECONDS and self._clock_is_steady:
            # Some demuxers land late, or on packets that they cannot time.
            for run_up in (RUN_UP_SECONDS, _SEEK_FROM_SECONDS):
                with self._packets_from(start - run_up) as (decoder, packets):
                    frames = _decoded(decoder, packets)
                    first = next(filter(None, frames), None)
                    if first and first.pts is not None and self._time(first.pts) <= start - run_up / 4:
                        yield from chain([first], frames)
                        return
        with self._all_packets() as (decoder, packets):
            yield from _decoded(decoder, packets)

    def lasts_beyond(self, seconds: float) -> bool:
        if not self._clock_is_steady:
            return False
        with self._packets_from(seconds - RUN_UP_SECONDS) as (_, packets):
            return any(self._time(packet.pts or 0) > seconds for packet in packets)

    def length(self) -> float:
        if self.seconds:
            return self.seconds
        last = self._last_packet()
        return 0.0 if last is None else self._time((last.pts or 0) + (last.duration or 0))

    def length_by_size(self, size: int) -> float | None:
        """How long so many bytes last at the rate of the first packet."""
        with self._open() as container:
            packet = next(self._packets(container), None)
        return size / packet.size * packet.duration * self.tick if packet and packet.duration else None

    def unreached(self) -> int | None:
        if self._format in demuxers.BROADCAST:
            return self._late_stream()
        if self._format in _NEVER_STOP_EARLY or (self._has_video and self._format in ("rm", "wtv")):
            return None
        last = self._last_packet()
        if last is None or last.pos is None:
            return None
        end = last.pos + last.size
        signature = re.compile(re.escape(self._content.read(0, 14 if self._format == "mxf" else 4)))
        return next(self._content.find(signature, end, end + _TRAILER_BYTES), None)

    def coded(self) -> Iterator[bytes]:
        with self._all_packets() as (_, packets):
            yield from map(bytes, packets)

    def can_seek(self) -> bool:
        return self._seeks_truly and self._clock_is_steady

    @contextmanager
    def _packets_from(self, seconds: float) -> Iterator[tuple[av.AudioCodecContext, Iterator[Packet]]]:
        if self._seeks_truly:
            packets = self._packets(self._seeker) if self._seek(self._seeker, seconds) else iter(())
            yield self._stream(self._seeker).codec_context, self._skipped(packets, seconds)
        else:
            with self._all_packets() as (decoder, packets):
                yield decoder, self._skipped(packets, seconds)

    def _skipped(self, packets: Iterator[Packet], seconds: float) -> Iterator[Packet]:
        """The packets from the last that is stamped before `seconds`, or none if the clock is in doubt."""
        held: list[Packet] = []
        for packet in packets:
            heartbeat(0)
            if packet.pts is not None and self._time(packet.pts) <= seconds:
                if held and (packet.pts - (held[0].pts or 0)) * self.tick < -RUN_UP_SECONDS:
                    return
                held = [packet]
            else:
                held.append(packet)
                if packet.pts is not None or len(held) > _MOST_UNTIMED_PACKETS:
                    break
        else:
            if not self._seeks_truly or self._format == "flac":  # The clock may stand still, or start again.
                return
        yield from chain(held, packets)

    def _last_packet(self) -> "Packet | None":
        for near_end in (True, False):
            with self._open() as container, suppress(av.FFmpegError):
                if near_end and self._format in demuxers.BROADCAST:
                    container.seek(max(0, self._content.size - _TRAILER_BYTES), unsupported_byte_offset=True)
                elif near_end and self._seeks_truly and self.seconds:
                    self._seek(container, min(self.seconds, limits.RECORDING_SECONDS) - _SEEK_FROM_SECONDS)
                timed = (
                    packet for packet in self._packets(container) if packet.size and packet.pts is not None
                )
                if last := deque(timed, maxlen=1):
                    return last[0]
        return None

    def _late_stream(self) -> int | None:
        """Where a stream begins of which the demuxer met no packet at the start, and so lacks the format."""
        for step in range(1, 17) if self._formless else ():
            end = self._content.size * step // 16
            part = self._content.part(max(0, end - _TRAILER_BYTES // 4), end)
            with suppress(av.FFmpegError), open_container(part) as container:
                ids = {stream.id for stream in container.streams.audio if stream.start_time is not None}
                if late := ids.intersection(self._formless):
                    return self._first_offset(late)
        return None

    def _first_offset(self, ids: set[int]) -> int | None:
        with self._open() as container:
            packets = demuxed(container, [stream for stream in container.streams.audio if stream.id in ids])
            return next((packet.pos for packet in packets if packet.pos), None)

    @cached_property
    def _seeker(self) -> InputContainer:
        """Kept open, since a demuxer builds an index as it seeks."""
        return self._resources.enter_context(self._open())

    @cached_property
    def _clock_is_steady(self) -> bool:
        """Whether timestamps rise through the file, as a search for one assumes."""
        if self._format not in demuxers.BROADCAST:
            return True
        times = []
        with self._open() as container:
            for step in range(33):
                container.seek(max(0, self._content.size - 2**17) * step // 32, unsupported_byte_offset=True)
                stamps = (packet.pts for packet in self._packets(container) if packet.pts is not None)
                times += [self._time(pts) for pts in islice(stamps, 1)]
        steps = [later - earlier for earlier, later in pairwise(times)]
        return bool(steps) and min(steps) >= 0 and max(steps) <= min(steps) + _LONGEST_DROPOUT

    def _time(self, pts: int) -> float:
        return pts * self.tick - self.origin

    def _stream(self, container: InputContainer) -> av.AudioStream:
        return next(stream for stream in container.streams.audio if stream.index == self._index)

    def _seek(self, container: InputContainer, seconds: float) -> bool:
        with suppress(av.FFmpegError, OverflowError):
            container.seek(int((seconds + self.origin) / self.tick), stream=self._stream(container))
            return True
        return False

    def _packets(self, container: InputContainer) -> Iterator[Packet]:
        return self._timed(demuxed(container, [self._stream(container)]))

    def _timed(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        return ogg.timed_by_page_ends(packets, self.tick) if self._format == "ogg" else packets

    @contextmanager
    def _all_packets(self) -> Iterator[tuple[av.AudioCodecContext, Iterator[Packet]]]:
        if stream := self._shared.unclaimed.pop(self._index, None):
            yield stream.codec_context, self._timed(self._shared_packets())
        else:
            with self._open() as container:
                yield self._stream(container).codec_context, self._packets(container)

    def _shared_packets(self) -> Iterator[Packet]:
        taken = count()
        yield from map(itemgetter(0), zip(self._shared.packets(self._index), taken, strict=False))
        if self._shared.let_go(self._index):
            with self._open() as container:
                yield from islice(demuxed(container, [self._stream(container)]), next(taken), None)
        elif self._shared.stopped_early and self._format not in (demuxers.MOV, demuxers.MATROSKA):
            self.cut_short = True  # Those two may end in a large index or attachment.


def _decoded(decoder: av.AudioCodecContext, packets: Iterator[Packet]) -> Iterator[av.AudioFrame | None]:
    if decoder.name == "flac":
        decoder.options = {"err_detect": "crccheck+explode"}
    return (decoded_amr if decoder.name in ("amrnb", "amrwb") else decoded)(decoder, packets)


def _origin(container: InputContainer, stream: av.AudioStream) -> float:
    """The timestamp that a player shows as zero."""
    first = (container.start_time or 0) / av.time_base
    own = float((stream.start_time or 0) * (stream.time_base or 0))
    if own - first > _LONGEST_DROPOUT:
        return own
    # Before zero lies the encoder's delay. A FLAC file that starts a little late has lost its first frames.
    return 0.0 if -1 < first < 0 or (container.format.name == "flac" and first < 60) else first


def stated_seconds(container: InputContainer) -> float | None:
    seconds = (container.duration or 0) - (container.start_time or 0) * (
        container.format.name in demuxers.STATE_END
    )
    return seconds / av.time_base if seconds > 0 else None


def _promised_seconds(stream: av.AudioStream, kind: str, origin: float) -> float | None:
    container, decoder = stream.container, stream.codec_context
    assert isinstance(container, InputContainer)
    if kind not in demuxers.STATE_LENGTH:
        return None
    if clock := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3]) - origin
    if not stream.duration or not stream.time_base or kind == "asf":
        return stated_seconds(container) if len(container.streams) == 1 else None
    seconds = float(stream.duration * stream.time_base)
    if kind == "ogg" and decoder.name == "opus":
        seconds -= int.from_bytes((decoder.extradata or b"")[10:12], "little") / 48_000  # the pre-skip
    is_end = kind in demuxers.STATE_END or (kind == "ogg" and decoder.name in ("opus", "flac"))
    return seconds - origin if is_end else seconds


def _ends_abruptly(content: Content, kind: str) -> bool:
    """Whether a file that states no length stops within a packet or a page."""
    if kind == "mpegts":
        return all(content.size % size for size in mpegts.PACKET_SIZES)
    return kind == "ogg" and ogg.ends_within_page(content)
