"""What a file is, going by its content, or by its extension if it has no header."""

import re
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from itertools import islice

import av
from av.container import InputContainer

from voxseek.audio.formats import framed, refusals
from voxseek.audio.formats.chained import Chain
from voxseek.audio.formats.containers import container_tracks, stated_seconds
from voxseek.audio.formats.dates import recorded_at
from voxseek.audio.formats.demuxers import open_container, sound_streams
from voxseek.audio.formats.headerless import HEAD_BYTES, header_for
from voxseek.audio.formats.joins import joins
from voxseek.audio.formats.plain import PlainTrack, WavHeader, is_g722, is_gsm, wav_header
from voxseek.audio.formats.track import Media, Track
from voxseek.audio.source import Content, NotAudio, Source
from voxseek.common import limits
from voxseek.errors import TooLarge, UnreadableAudio
from voxseek.files.objects import SeekIndex
from voxseek.runtime.sandbox import heartbeat

_LOWEST_RATE, _HIGHEST_RATE = 4000, 768_000
_HIGHEST_DSD_RATE = 3_072_000  # DSD512, as FFmpeg decodes it
_PACK = re.compile(rb"\0\0\x01\xba.{8,17}\0\0\x01[\xbb-\xef]", re.DOTALL)
_MOST_LINKS = 10_000
_SMALLEST_LOSS_BYTES = 4096


def recognise(source: Source, resources: ExitStack, seek_index: SeekIndex | None = None) -> Media:
    """Find the sound tracks. What they keep open closes with `resources`."""
    content = Content(source, seek_index)
    resources.callback(content.close)
    name = "" if isinstance(source, bytes) else source.name
    try:
        content.check_size()
        if wav := wav_header(Content(header_for(name, content.read(0, HEAD_BYTES)))):
            return _plain(content, replace(wav, offset=0, size=content.size))
        media = _joined(content, resources)
    except NotAudio as refusal:
        raise refusals.by_name(refusal, name) from None
    _check_channels(sum(track.channels for track in media.tracks))
    return media


def _joined(content: Content, resources: ExitStack) -> Media:
    """A file that was joined from several is read as all of them in turn."""
    offsets = content.recall("joins")
    if offsets is None:
        content.note("joins", offsets := list(islice(joins(content), _MOST_LINKS)))
    ends = [*offsets, content.size][::-1]
    links = Chain(_media)
    date, refusal, first = None, None, 0
    for _ in range(_MOST_LINKS):
        heartbeat(0)
        link = content.part(first, ends[-1])
        with ExitStack() as opened:
            try:
                media = _media(link, opened)
            except UnreadableAudio as error:
                media, refusal = Media([]), refusal or error
            if media.tracks and (size := media.tracks[0].unreached()):
                ends.append(first + size)
                continue
            if media.tracks and link.size == content.size:
                resources.push(opened.pop_all())
                return media
            if media.tracks or (link.size > _SMALLEST_LOSS_BYTES and link.read(0, 3) != b"ID3"):
                links.add(link, media.tracks)
        date, first = date or media.recorded_at, ends.pop()
        if not ends:
            if refusal and not links.tracks:
                raise refusal
            return Media(links.tracks, links.seconds, date)
    raise TooLarge(f"The file is joined from more than {_MOST_LINKS:,} others. Split it.")


def _media(content: Content, resources: ExitStack) -> Media:
    wav = wav_header(content)
    if wav and wav.codec:
        return _plain(content, wav)
    if not wav and is_g722(content):
        return _plain(content, WavHeader("g722", 16_000, 1, 1, 0, content.size))
    if not wav and is_gsm(content):
        return _plain(content, WavHeader("gsm", 8000, 1, 33, 0, content.size))
    return _demuxed(content, wav, resources)


def _plain(content: Content, wav: WavHeader) -> Media:
    assert wav.codec
    _check_channels(wav.channels)
    _check_rate(wav.codec, wav.rate)
    track = PlainTrack(content, wav.codec, wav.rate, wav.channels, wav.offset, wav.size, wav.step_bytes)
    return Media([track], track.length(), _wav_date(content) if wav.dated else None)


def _demuxed(content: Content, wav: WavHeader | None, resources: ExitStack) -> Media:
    head = content.read(0, HEAD_BYTES)
    ignore_length = wav is not None and wav.size_was_wrong
    try:
        container = resources.enter_context(open_container(content, ignore_length=ignore_length))
    except av.FFmpegError as error:
        raise refusals.by_content(head) from error
    bare = container.format.name in ("mp3", "aac", "amr", "amrnb", "amrwb")
    streams = sound_streams(container)
    if container.format.name != "dss" and (refusal := refusals.closed_format(head)):
        raise refusal
    if container.format.name == "mpeg" and next(content.find(_PACK, 0, 2**18), None) is None:
        raise refusals.by_content(head)  # FFmpeg takes some programs for MPEG-PS.
    if not streams:
        if container.streams.audio and not bare:
            raise UnreadableAudio(
                "The file's sound track is damaged, or in a codec that cannot be decoded. "
                "If it plays, export it as WAV or FLAC."
            )
        raise (
            NotAudio("The video has no sound track.")
            if container.streams.video
            else refusals.by_content(head)
        )
    _check_channels(sum(stream.codec_context.layout.nb_channels for stream in streams))
    for stream in streams:
        _check_rate(stream.codec_context.name, stream.codec_context.sample_rate)

    seconds, date = stated_seconds(container), _date(container)
    if bare and streams[0].codec_context.name in framed.CODECS:
        return Media([_framed_track(content, container, streams[0])], seconds, date)
    tracks = container_tracks(content, container, resources, ignore_length=ignore_length)
    if container.format.name == "ogg" and len(tracks) == 1:
        seconds = tracks[0].seconds
    if wav and tracks[0].codec.startswith(("adpcm", "gsm", "g72")):  # The stated byte rate is often wrong.
        seconds = tracks[0].length_by_size(min(wav.size, content.size - wav.offset))
    if wav and wav.offset + wav.size > content.size:
        tracks[0].seconds = tracks[0].length_by_size(wav.size)
    return Media([*tracks], seconds, date)


def _framed_track(content: Content, container: InputContainer, stream: av.AudioStream) -> Track:
    track = framed.FramedTrack(content, stream, next(container.demux(stream)).pos or 0)
    if not track.holds_frames():
        raise refusals.by_content(content.read(0, HEAD_BYTES))
    return track


def _date(container: InputContainer) -> datetime | None:
    return recorded_at([*(stream.metadata for stream in container.streams.audio), container.metadata])


def _wav_date(content: Content) -> datetime | None:
    try:
        with open_container(content) as container:
            return _date(container)
    except av.FFmpegError:
        return None


def _check_channels(channels: int) -> None:
    if channels > limits.CHANNELS:
        raise TooLarge(f"The file has {channels} sound channels; the limit is {limits.CHANNELS}.")


def _check_rate(codec: str, rate: int) -> None:
    highest = _HIGHEST_DSD_RATE if codec.startswith(("dsd", "dst")) else _HIGHEST_RATE
    if not _LOWEST_RATE <= rate <= highest:
        raise UnreadableAudio(
            f"The sample rate is {rate} Hz; only {_LOWEST_RATE} to {highest} Hz can be read."
        )
