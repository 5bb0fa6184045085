"""The work on a recording's audio. It needs no database, so it can run in a sandbox or on another machine."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from voxseek.audio.decode import open_audio, read_spans
from voxseek.common.arrays import Floats
from voxseek.common.spans import Span
from voxseek.common.units import RATE
from voxseek.errors import Unavailable
from voxseek.features.envelope import EnvelopeMeter
from voxseek.model.file import Model
from voxseek.model.interfaces import DiarizedVoice
from voxseek.runtime.sandbox import heartbeat
from voxseek.services.shared.model_cache import model_at
from voxseek.voices.find import find_voices

if TYPE_CHECKING:
    from voxseek.neural.network import Network
    from voxseek.neural.segmentation import Segmenter

N = TypeVar("N", "Network", "Segmenter")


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
    source: Path,
    model_path: Path,
    segmentation: NetworkSpec | None = None,
    embedding: NetworkSpec | None = None,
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
        found = find_voices(reported(audio), model, segmenter=segmenter, network=network)
        voices = [PrintedVoice.of(voice, model) for voice in found]
        return Analysis(
            audio.seconds, audio.channels, audio.damage, audio.recorded_at, bytes(meter.levels), voices
        )


def embed(source: Path, wanted: Sequence[tuple[int, Sequence[Span]]], embedding: NetworkSpec) -> list[bytes]:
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
