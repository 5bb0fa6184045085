"""Query clips: the voices in them, and whether two hold the same person."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from voxseek import limits
from voxseek.arrays import Floats
from voxseek.audio.decode import open_audio, read_spans
from voxseek.audio.plain import wav_header
from voxseek.audio.source import Content
from voxseek.errors import InvalidInput, NotEnoughSpeech, VoxseekError, error_from
from voxseek.inputs import Audio, Part, existing_file
from voxseek.model.file import Model
from voxseek.model.parts import Voice
from voxseek.outline import Outliner, why_no_speech
from voxseek.results import Comparison
from voxseek.sandbox import InProcess, Sandbox
from voxseek.spans import Span
from voxseek.voices.find import find_voices

Source = Path | bytes
Decoder = Sandbox | InProcess

# Two clips match when at most this share of other people would score as high.
_MATCH_CHANCE = 0.01


def clip_source(audio: Audio) -> Source:
    if isinstance(audio, (str, os.PathLike)):
        path = existing_file(audio)
        if path.is_file():
            return path
        with path.open("rb") as pipe:
            return clip_source(pipe)
    content = audio if isinstance(audio, bytes) else audio.read(limits.QUERY_BYTES + 1)
    limits.refuse_above(limits.QUERY_BYTES, len(content))
    return content


def clip_blocks(source: Source, part: Part) -> Iterator[Floats]:
    with open_audio(source, start=part.start, end=part.end, max_seconds=limits.QUERY_SECONDS) as audio:
        if part.channel is not None and part.channel >= audio.channels:
            raise InvalidInput(
                f"There is no channel {part.channel}: the audio has {audio.channels}, counted from 0."
            )
        for block in audio:
            yield block if part.channel is None else block[part.channel : part.channel + 1]


def clip_voices(decoder: Decoder, source: Source, part: Part, model: Model) -> list[Voice]:
    """The voices in a part of a clip, most talk first. There is at least one."""
    outliner = Outliner()
    with closing(_fit_for(source, decoder).stream(clip_blocks, source, part)) as blocks:
        voices = find_voices(outliner.passing(blocks), model, offset=part.start)
    if not voices:
        raise NotEnoughSpeech(why_no_speech(bytes(outliner.levels)))
    if part.channel is None:
        return voices
    return [Voice(part.channel, voice.segments, voice.statistics, voice.surest) for voice in voices]


def speech_of(decoder: Decoder, source: Source, channel: int, spans: Sequence[Span]) -> Floats:
    wanted = [(channel, [Span(*span) for span in spans])]
    return _fit_for(source, decoder).call(read_spans, source, wanted)[0]


def compare_clips(decoder: Decoder, model: Model, first: Audio, second: Audio) -> Comparison:
    clips = {}
    for which, audio in (("first", first), ("second", second)):
        try:
            clips[which] = clip_voices(decoder, clip_source(audio), Part(), model)
        except VoxseekError as error:
            raise error_from(error.code, f"The {which} clip: {error}") from error
    one, other = (voices[0].statistics for voices in clips.values())
    scores, chances = [], []
    for asked, stored in ((one, other), (other, one)):  # Both ways, so that the order does not matter.
        query = model.comparer.query([asked])
        scores.append(query.exact(np.frombuffer(model.comparer.encode(stored), np.uint8)[None]))
        chances.append(query.chance(scores[-1]))
    chance = float(np.sqrt(np.prod(chances)))
    return Comparison(
        score=round(float(np.mean(scores)), 3),
        chance=chance,
        match=chance <= _MATCH_CHANCE,
        speech_seconds=(round(one.seconds, 2), round(other.seconds, 2)),
        notices=[
            f"The {which} clip holds {len(voices)} voices; the one who talks most was used."
            for which, voices in clips.items()
            if len(voices) > 1
        ],
    )


def _fit_for(source: Source, decoder: Decoder) -> Decoder:
    """Plain samples in memory meet no demuxer or codec that could crash or hang, so they need no sandbox."""
    wav = wav_header(Content(source)) if isinstance(source, bytes) else None
    return InProcess() if wav and wav.codec and not wav.dated else decoder
