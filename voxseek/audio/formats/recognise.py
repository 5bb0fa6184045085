"""What a file is, going by its content alone."""

import re
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime

import av
from av.container import InputContainer

from voxseek.audio.formats import framed, ogg
from voxseek.audio.formats.chained import ChainedTrack
from voxseek.audio.formats.containers import ContainerTrack, open_container, sound_streams
from voxseek.audio.formats.dates import recorded_at
from voxseek.audio.formats.plain import PlainTrack, WavHeader, is_g722, is_gsm, wav_header
from voxseek.audio.formats.track import Track
from voxseek.audio.source import Content, NotAudio, Source
from voxseek.common import limits
from voxseek.errors import TooLarge, UnreadableAudio

_PLAYLIST = re.compile(
    rb"(?im)^\W*(#EXTM3U|#EXT-X-|ffconcat |file\s+['/.]|\[playlist\]|asx\b|\?wpl)|<(MPD|playlist)\b"
)
_LOWEST_RATE, _HIGHEST_RATE = 4000, 768_000


@dataclass(frozen=True)
class Media:
    tracks: list[Track]
    seconds: float | None = None
    recorded_at: datetime | None = None


def recognise(source: Source, resources: ExitStack) -> Media:
    """Find the sound tracks. What they keep open closes with `resources`."""
    content = Content(source)
    resources.callback(content.close)
    content.check_size()
    wav = wav_header(content)
    if wav and wav.codec:
        _check_shape([wav.rate], wav.channels)
        track = PlainTrack(content, wav.codec, wav.rate, wav.channels, wav.offset, wav.size, wav.step_bytes)
        return Media([track], track.present_seconds, _wav_date(content) if wav.dated else None)
    if is_g722(content):
        track = PlainTrack(content, "g722", 16_000, 1, 0, content.size, step_bytes=1, step_samples=2)
        return Media([track], track.seconds)
    if is_gsm(content):
        track = PlainTrack(content, "gsm", 8000, 1, 0, content.size, step_bytes=33, step_samples=160)
        return Media([track], track.seconds)
    return _demuxed(content, wav, resources)


def _demuxed(content: Content, wav: WavHeader | None, resources: ExitStack) -> Media:
    ignore_length = wav is not None and wav.size_was_wrong
    links = ogg.links(content) if content.read(0, 4) == b"OggS" else [content]
    try:
        container = resources.enter_context(open_container(links[0], ignore_length=ignore_length))
    except av.FFmpegError as error:
        raise _refusal(content) from error
    bare = container.format.name in ("mp3", "aac", "amr")
    streams = sound_streams(container)
    if not streams:
        if container.streams.audio and not bare:
            raise UnreadableAudio("The file's sound track is damaged, or in a codec that cannot be decoded.")
        raise (NotAudio("The video has no sound track.") if container.streams.video else _refusal(content))
    _check_shape(
        [stream.codec_context.sample_rate for stream in streams],
        sum(stream.codec_context.layout.nb_channels for stream in streams),
    )

    seconds = container.duration / av.time_base if container.duration and container.duration > 0 else None
    date = _date(container)
    if bare and streams[0].codec_context.name in framed.CODECS:
        return Media([_framed_track(content, container, streams[0])], seconds, date)
    if len(links) > 1:
        chain = ChainedTrack(links, streams[0])
        return Media([chain], chain.seconds, date)
    tracks: list[Track] = [
        ContainerTrack(content, stream, resources, ignore_length=ignore_length) for stream in streams
    ]
    if wav and wav.bytes_per_second and wav.offset + wav.size > content.size:
        tracks[0].seconds = wav.size / wav.bytes_per_second
    return Media(tracks, seconds, date)


def _framed_track(content: Content, container: InputContainer, stream: av.AudioStream) -> Track:
    track = framed.FramedTrack(content, stream, next(container.demux(stream)).pos or 0)
    if not track.holds_frames():
        raise _refusal(content)
    return track


def _date(container: InputContainer) -> datetime | None:
    return recorded_at([*(stream.metadata for stream in container.streams.audio), container.metadata])


def _wav_date(content: Content) -> datetime | None:
    try:
        with open_container(content) as container:
            return _date(container)
    except av.FFmpegError:
        return None


def _check_shape(rates: list[int], channels: int) -> None:
    if channels > limits.CHANNELS:
        raise TooLarge(f"The file has {channels} sound channels; the limit is {limits.CHANNELS}.")
    for rate in rates:
        if not _LOWEST_RATE <= rate <= _HIGHEST_RATE:
            raise UnreadableAudio(
                f"The sample rate is {rate} Hz; only {_LOWEST_RATE} to {_HIGHEST_RATE} Hz can be read."
            )


def _refusal(content: Content) -> UnreadableAudio:
    head = content.read(0, 4096)
    if head[4:8] == b"ftyp" and head[8:12] not in (b"heic", b"avif", b"mif1"):
        return UnreadableAudio("The MP4 file has no readable index: it is unfinished, cut short or damaged.")
    if head.startswith((b"RF64", b"fLaC", b"OggS", b"ID3", b"\x1aE\xdf\xa3")) or head[8:12] in (
        b"WAVE",
        b"AIFF",
    ):
        return UnreadableAudio("The file starts like audio, but its header is damaged or no sound follows.")
    if b"\0" in head:
        return NotAudio("The file is not audio, or not in a format that can be read.")
    if _PLAYLIST.search(head):
        return NotAudio("The file is a playlist, not audio. Send the files that it lists.")
    return NotAudio("The file is text, not audio.")
