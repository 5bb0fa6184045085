"""Source timecode: Broadcast WAV's time reference, or the start timecode of QuickTime, MXF and the like."""

import re
from contextlib import closing, suppress
from fractions import Fraction

import av
from av.container import InputContainer

from voxseek.audio.formats.demuxers import open_container, sound_streams
from voxseek.audio.source import Content, Source, reading
from voxseek.common.timecode import FrameRate, Timecode

_LABEL = re.compile(r"([0-9]{2}):([0-9]{2}):([0-9]{2})([:;.])([0-9]{2,3})")
_IXML_WITHIN = 2**17  # bytes of either end: recorders put that chunk before the samples, or after them


def read_timecode(source: Source, assumed: FrameRate) -> Timecode:
    """`assumed` serves a file that states no frame rate."""
    # FFmpeg cannot open the files that have no header, and so no timecode either.
    with reading(), closing(Content(source)) as content, suppress(av.FFmpegError):  # noqa: SIM117
        with open_container(content) as container:
            return _timecode(content, container, assumed)
    return Timecode(assumed)


def _timecode(content: Content, container: InputContainer, assumed: FrameRate) -> Timecode:
    tags = {
        key.lower(): value.strip()
        for holder in (*container.streams, container)
        for key, value in holder.metadata.items()
    }
    pictures = [
        float(stream.guessed_rate or 0)
        for stream in container.streams.video
        if not stream.disposition & av.stream.Disposition.attached_pic
    ]
    stated = next((FrameRate.near(rate) for rate in pictures if 1 <= rate <= 1000), None)
    if found := _LABEL.fullmatch(tags.get("timecode", "")):
        drop_frame = found[4] != ":"
        rate = stated or (FrameRate.named("29.97") if drop_frame and assumed.nominal % 30 else assumed)
        rate = FrameRate.near(float(rate.exact), drop_frame=drop_frame)
        hours, minutes, seconds, frames = map(int, found.group(1, 2, 3, 5))
        return Timecode(rate, rate.frame((hours, minutes, seconds, frames)) / rate.exact, bool(pictures))
    samples, sounds = tags.get("time_reference", ""), sound_streams(container)
    if re.fullmatch("[0-9]{1,20}", samples) and sounds:
        stated = stated or _ixml_rate(content)
        if int(samples) or stated:  # Programs that know no timecode write zero.
            origin = Fraction(int(samples), sounds[0].codec_context.sample_rate)
            return Timecode(stated or assumed, origin, bool(pictures))
    return Timecode(stated or assumed, None, bool(pictures))


def _ixml_rate(content: Content) -> FrameRate | None:
    ends = content.read(0, _IXML_WITHIN) + content.read(max(0, content.size - _IXML_WITHIN), _IXML_WITHIN)
    found = re.search(rb"<TIMECODE_RATE>\s*([1-9][0-9]{1,5}(?:\.[0-9]{1,6}|/1|/100[01])?)\s*<", ends)
    drop_frame = bool(re.search(rb"<TIMECODE_FLAG>\s*DF", ends))
    return FrameRate.near(float(Fraction(found[1].decode())), drop_frame=drop_frame) if found else None
