"""Files that FFmpeg takes apart: containers whose packets carry timestamps."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import chain, islice, pairwise
from typing import Any

import av
from av.container import InputContainer
from av.stream import Discard

from voxseek.audio.formats import ogg
from voxseek.audio.formats.track import RUN_UP_SECONDS, Packet, Track, decoded
from voxseek.audio.source import Content, Cursor

# Formats that hold their sound themselves. Playlists and concat lists name other files, and are left out.
_FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,dts,dv,eac3,flac,flv,loas,matroska,mov,mp3,mpeg,mpegts,mxf,"
    "nistsphere,nut,ogg,rm,tta,voc,w64,wav,wv"
)
_BROADCAST = ("mpegts", "mpeg")  # their clocks start anywhere, and may be reset
_LENGTH_IS_GUESSED = ("ac3", "eac3", "dts", "loas", "mp3", "aac", *_BROADCAST)
_LONGEST_DROPOUT = 3600.0
_SEEK_FROM_SECONDS = 10.0
_MOST_RETRIES = 100
# PyAV 18, the last for Python 3.11, refuses tags that are not UTF-8 unless told otherwise.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}


def open_container(content: Content, *, ignore_length: bool = False) -> InputContainer:
    options = {"protocol_whitelist": "none", "format_whitelist": _FORMATS}
    if ignore_length:
        options["ignore_length"] = "1"
    container: InputContainer = av.open(Cursor(content), "r", container_options=options, **_LENIENT_TAGS)
    return container


def sound_streams(container: InputContainer) -> list[av.AudioStream]:
    return [
        stream
        for stream in container.streams.audio
        if stream.codec_context is not None
        and stream.codec_context.layout.nb_channels
        and stream.codec_context.sample_rate
    ]


class ContainerTrack(Track):
    """Each track has a demuxer of its own, so memory does not depend on how the tracks are interleaved."""

    def __init__(
        self, content: Content, stream: av.AudioStream, resources: ExitStack, *, ignore_length: bool = False
    ) -> None:
        container = stream.container
        assert isinstance(container, InputContainer)
        self._content, self._index, self._ignore_length = content, stream.index, ignore_length
        self._format = container.format.name
        self._resources = resources
        self._unread = container if stream is sound_streams(container)[0] else None
        self.codec, self.rate = stream.codec_context.name, stream.codec_context.sample_rate
        self.channels = stream.codec_context.layout.nb_channels
        self.tick = float(stream.time_base or 1)
        self.origin = _origin(container, stream)
        self.seconds = _promised_seconds(container, stream, self.origin)
        self.cut_short = _ends_abruptly(content, self._format)
        if self._format in _BROADCAST:
            self.longest_gap = _LONGEST_DROPOUT

    def frames(self, start: float, end: float) -> Iterator[av.AudioFrame | None]:
        if start > _SEEK_FROM_SECONDS and self.can_seek():
            # Some demuxers land late, or on packets that they cannot time.
            for run_up in (RUN_UP_SECONDS, _SEEK_FROM_SECONDS):
                if not self._seek(self._seeker, start - run_up):
                    break
                frames = self._decoded(self._seeker)
                first = next(filter(None, frames), None)
                if first and first.pts is not None and self._time(first.pts) <= start - run_up / 4:
                    yield from chain([first], frames)
                    return
        with self._open() as container:
            yield from self._decoded(container)

    def lasts_beyond(self, seconds: float) -> bool:
        if not self.can_seek():
            return False
        with self._open() as container:
            if not self._seek(container, seconds - RUN_UP_SECONDS):
                return False
            return any(self._time(packet.pts or 0) > seconds for packet in self._packets(container))

    def coded(self) -> Iterator[bytes]:
        with self._open() as container:
            yield from map(bytes, self._packets(container))

    def can_seek(self) -> bool:
        return self._format not in _BROADCAST or self._clock_is_steady

    @cached_property
    def _seeker(self) -> InputContainer:
        """Kept open, since a demuxer builds an index as it seeks."""
        return self._resources.enter_context(self._open())

    @cached_property
    def _clock_is_steady(self) -> bool:
        """Whether timestamps rise through the file, as a search for one assumes."""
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

    def _open(self) -> InputContainer:
        container = self._unread or open_container(self._content, ignore_length=self._ignore_length)
        self._unread = None
        for stream in container.streams:
            if stream.index != self._index:
                stream.discard = Discard.all
        return container

    def _seek(self, container: InputContainer, seconds: float) -> bool:
        with suppress(av.FFmpegError, OverflowError):
            container.seek(int((seconds + self.origin) / self.tick), stream=self._stream(container))
            return True
        return False

    def _packets(self, container: InputContainer) -> Iterator[Packet]:
        """A demuxer that gives up at damage usually finds its feet when it is asked again."""
        for _ in range(_MOST_RETRIES + self._content.size // 2**14):
            with suppress(av.FFmpegError, IndexError):  # PyAV's answer to a stream that appears midway
                yield from container.demux(self._stream(container))
                return

    def _decoded(self, container: InputContainer) -> Iterator[av.AudioFrame | None]:
        decoder = self._stream(container).codec_context
        packets = self._packets(container)
        if decoder.name == "flac":
            decoder.options = {"err_detect": "crccheck+explode"}
        elif self._format == "ogg":
            packets = ogg.timed_by_page_ends(packets, self.tick)
        return decoded(decoder, packets)


def _origin(container: InputContainer, stream: av.AudioStream) -> float:
    """The timestamp that a player shows as zero."""
    first = (container.start_time or 0) / av.time_base
    own = float((stream.start_time or 0) * (stream.time_base or 0))
    if own - first > _LONGEST_DROPOUT:
        return own
    # Before zero lies the encoder's delay. A FLAC file that starts a little late has lost its first frames.
    return 0.0 if -1 < first < 0 or (container.format.name == "flac" and first < 60) else first


def _promised_seconds(container: InputContainer, stream: av.AudioStream, origin: float) -> float | None:
    if container.format.name in _LENGTH_IS_GUESSED:
        return None
    if clock := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3]) - origin
    if stream.duration and stream.time_base and container.format.name != "asf":
        is_opus = container.format.name == "ogg" and stream.codec_context.name == "opus"
        skipped = int.from_bytes((stream.codec_context.extradata or b"")[10:12], "little") if is_opus else 0
        return float((stream.duration - skipped) * stream.time_base)
    if container.duration and len(container.streams) == 1:
        return container.duration / av.time_base - origin
    return None


def _ends_abruptly(content: Content, kind: str) -> bool:
    """Whether a file that states no length stops within a packet or a page."""
    if kind == "mpegts":
        return all(content.size % size for size in (188, 192, 204))
    return kind == "ogg" and ogg.ends_within_page(content)
