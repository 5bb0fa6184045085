"""Query clips, and the voices in them."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from voxseek.audio.decode import open_audio, read_spans
from voxseek.audio.formats.headerless import with_header
from voxseek.audio.formats.plain import wav_header
from voxseek.audio.source import Content, Source
from voxseek.common import limits
from voxseek.common.arrays import Floats
from voxseek.common.levels import why_no_speech
from voxseek.common.spans import Span
from voxseek.errors import InvalidInput, NotEnoughSpeech
from voxseek.features.envelope import EnvelopeMeter
from voxseek.inputs import Audio, Part, existing_file, file_name, whole_clip
from voxseek.model.file import Model
from voxseek.model.interfaces import DiarizedVoice
from voxseek.runtime.sandbox import Decoder, InProcess
from voxseek.voices.find import find_voices

if TYPE_CHECKING:  # The decoder's process imports this module, and needs no database.
    from voxseek.neural.network import Network
    from voxseek.neural.segmentation import Segmenter
    from voxseek.services.shared.core import Core
    from voxseek.services.shared.scan_indexes import View

_WORTH_HASHING = 2**25  # bytes


def clip_source(audio: Audio) -> Source:
    is_file = isinstance(audio, (str, os.PathLike)) and (path := existing_file(audio)).is_file()
    return path if is_file else with_header(file_name(audio), whole_clip(audio))


def clip_blocks(source: Source, part: Part) -> Iterator[Floats]:
    with open_audio(source, start=part.start, end=part.end, max_seconds=limits.QUERY_SECONDS) as audio:
        if part.channel is not None and part.channel >= audio.channels:
            raise InvalidInput(
                f"There is no channel {part.channel}: the audio has {audio.channels}, counted from 0."
            )
        for block in audio:
            yield block if part.channel is None else block[part.channel : part.channel + 1]


def clip_voices(
    decoder: Decoder,
    source: Source,
    part: Part,
    model: Model,
    segmenter: "Segmenter | None" = None,
    network: "Network | None" = None,
) -> list[DiarizedVoice]:
    """The voices in a part of a clip, most talk first. There is at least one."""
    meter = EnvelopeMeter()
    with closing(_fit_for(source, decoder).stream(clip_blocks, source, part)) as blocks:
        voices = find_voices(
            meter.passing(blocks),
            model,
            offset=part.start,
            segmenter=segmenter,
            network=network,
        )
    if not voices:
        raise NotEnoughSpeech(why_no_speech(bytes(meter.levels)))
    return voices if part.channel is None else [replace(voice, channel=part.channel) for voice in voices]


def diarized(core: "Core", view: "View", source: Source, part: Part) -> list[DiarizedVoice]:
    """A clip's voices, found as the archive's own are. Another filter or page need not find them again."""
    networks = core.networks.for_clips(view.state), core.networks.for_prints_of(view.state)
    find = partial(clip_voices, core.decoder, source, part, view.model, *networks)
    if isinstance(source, bytes):
        digest = hashlib.sha256(source).digest()
    elif isinstance(source, Path) and os.access(source, os.R_OK) and source.stat().st_size <= _WORTH_HASHING:
        digest = hashlib.sha256(
            source.read_bytes() + os.fsencode(source.suffix)
        ).digest()  # It may name the codec.
    else:
        return find()
    models = view.model_id, *(network.id if network else None for network in networks)
    return core.recent_clips.get((digest, part.channel, part.start, part.end, *models), find)


def neural_print(decoder: Decoder, source: Source, voice: DiarizedVoice, network: "Network") -> bytes:
    """The second pass makes it along the way; the first does not."""
    return voice.neural_print or network.embed(speech_of(decoder, source, voice.channel, voice.surest))


def speech_of(decoder: Decoder, source: Source, channel: int, spans: Sequence[Span]) -> Floats:
    wanted = [(channel, [Span(*span) for span in spans])]
    return _fit_for(source, decoder).call(read_spans, source, wanted)[0]


def _fit_for(source: Source, decoder: Decoder) -> Decoder:
    """Plain samples in memory meet no demuxer or codec that could crash or hang, so they need no sandbox."""
    wav = wav_header(Content(source)) if isinstance(source, bytes) else None
    return InProcess() if wav and wav.codec and not wav.dated else decoder
