"""The work on a recording's audio. It needs no database, so it can run in a sandbox or on another machine."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from voxseek.audio.decode import open_audio, read_spans
from voxseek.common.arrays import Floats
from voxseek.common.spans import Span, merged
from voxseek.common.units import RATE
from voxseek.errors import Unavailable
from voxseek.features.envelope import EnvelopeMeter
from voxseek.files.paths import Readable
from voxseek.model.file import Model
from voxseek.model.interfaces import DiarizedVoice
from voxseek.neural.prints import EMBEDDED_SECONDS
from voxseek.runtime.sandbox import heartbeat
from voxseek.services.shared.model_cache import model_at
from voxseek.voices.find import find_voices, whole_statistics
from voxseek.voices.given import solo_speech, spread

if TYPE_CHECKING:
    from voxseek.neural.network import Network
    from voxseek.neural.segmentation import Segmenter

N = TypeVar("N", "Network", "Segmenter")

_PRINTED_SECONDS = 180.0  # of a voice, so that a correction takes no longer in a long recording


@dataclass(frozen=True)
class PrintedVoice:
    channel: int
    segments: list[Span]
    surest: list[Span]
    print: bytes
    neural_print: bytes | None = None

    @classmethod
    def of(cls, voice: DiarizedVoice, model: Model) -> "PrintedVoice":
        return cls(
            voice.channel,
            voice.segments,
            voice.surest,
            model.scorer.encode(voice.statistics),
            voice.neural_print,
        )


@dataclass(frozen=True)
class Analysis:
    seconds: float
    channels: int
    damage: list[Span]
    recorded_at: datetime | None
    envelope: bytes
    voices: list[PrintedVoice]


class NetworkSpec(NamedTuple):
    source: str
    id: str


def start() -> None:
    """Calling this in a new process makes it import what the work needs."""


def analyse(
    source: Readable,
    model_path: Path,
    segmentation: NetworkSpec | None = None,
    embedding: NetworkSpec | None = None,
    people: int | None = None,
    force: bool = False,
) -> Analysis:
    """Diarize a recording and make its prints: the first pass, or with `segmentation` the second."""
    model, meter = model_at(model_path), EnvelopeMeter()
    segmenter = _segmenter(segmentation) if segmentation else None
    network = _network(embedding) if embedding else None

    def reported(blocks: Iterable[Floats]) -> Iterator[Floats]:
        for block in meter.passing(blocks):
            heartbeat(meter.samples / RATE)
            yield block

    with open_audio(source) as audio:
        found = find_voices(
            reported(audio), model, segmenter=segmenter, network=network, people=people, force=force
        )
    if segmenter and people and 0 < len(found) < people and not force:  # Forcing at once is less accurate.
        return analyse(source, model_path, segmentation, embedding, people, force=True)
    voices = [PrintedVoice.of(voice, model) for voice in found]
    return Analysis(
        audio.seconds, audio.channels, audio.damage, audio.recorded_at, bytes(meter.levels), voices
    )


def print_turns(
    source: Readable,
    model_path: Path,
    turns: Sequence[tuple[int, Sequence[Span]]],
    wanted: Sequence[int] | None = None,
) -> list[PrintedVoice]:
    """The ACE prints of voices whose (channel, spans) are settled: of all, or of those at some positions."""
    model, printed = model_at(model_path), []
    for at in range(len(turns)) if wanted is None else wanted:
        heartbeat(0)
        (channel, segments), alone = turns[at], solo_speech(turns, at)
        (speech,) = read_spans(source, [(channel, spread(alone, _PRINTED_SECONDS))])
        content = model.scorer.encode(whole_statistics(speech, model.front_end, model.ubm))
        printed.append(PrintedVoice(channel, merged(segments), spread(alone, EMBEDDED_SECONDS), content))
    return printed


def embed(
    source: Readable, wanted: Sequence[tuple[int, Sequence[Span]]], embedding: NetworkSpec
) -> list[bytes]:
    """The neural print of each (channel, spans)."""
    network, prints = _network(embedding), []
    for speech in read_spans(source, wanted):
        heartbeat(0)
        prints.append(network.embed(speech))
    return prints


@lru_cache(maxsize=1)
def _network(spec: NetworkSpec) -> "Network":
    from voxseek.neural.source import load_network

    return _unchanged(load_network(spec.source, threads=1), spec)


@lru_cache(maxsize=1)
def _segmenter(spec: NetworkSpec) -> "Segmenter":
    from voxseek.neural.segmentation import load_segmenter

    return _unchanged(load_segmenter(spec.source, threads=1), spec)


def _unchanged(loaded: N, spec: NetworkSpec) -> N:
    if loaded.id != spec.id:
        raise Unavailable(f"The model {spec.source} has changed. Restart to use the new one.")
    return loaded
