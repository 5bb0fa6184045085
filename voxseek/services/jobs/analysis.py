"""The work on a recording's audio. It needs no database, so it can run in a sandbox or on another machine."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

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


@dataclass(frozen=True)
class PrintedVoice:
    channel: int
    segments: list[Span]
    surest: list[Span]
    print: bytes

    @classmethod
    def of(cls, voice: DiarizedVoice, model: Model) -> "PrintedVoice":
        return cls(voice.channel, voice.segments, voice.surest, model.scorer.encode(voice.statistics))


@dataclass(frozen=True)
class Analysis:
    seconds: float
    channels: int
    damage: list[Span]
    recorded_at: datetime | None
    envelope: bytes
    voices: list[PrintedVoice]


@dataclass(frozen=True)
class Hearing:
    prints: list[bytes]
    groups: list[list[int]]  # the voices that the network takes for one person


def start() -> None:
    """Calling this in a new process makes it import what the work needs."""


def analyse(source: Path, model_path: Path) -> Analysis:
    model, meter = model_at(model_path), EnvelopeMeter()

    def reported(blocks: Iterable[Floats]) -> Iterator[Floats]:
        for block in meter.passing(blocks):
            heartbeat(meter.samples / RATE)
            yield block

    with open_audio(source) as audio:
        voices = [PrintedVoice.of(voice, model) for voice in find_voices(reported(audio), model)]
        return Analysis(
            audio.seconds, audio.channels, audio.damage, audio.recorded_at, bytes(meter.levels), voices
        )


def hear(
    source: Path, wanted: Sequence[tuple[int, Sequence[Span]]], neural_source: str, neural_id: str
) -> Hearing:
    """Make the neural print of each (channel, spans)."""
    from voxseek.neural.joining import same_voice_groups
    from voxseek.neural.source import load_network

    if neural_id not in _networks:
        _networks.clear()
        loaded = load_network(neural_source, threads=1)
        _networks[loaded.id] = loaded.embed
    if neural_id not in _networks:
        raise Unavailable(f"The neural model {neural_source} has changed. Restart to use the new one.")

    def embed(samples: Floats) -> bytes:
        heartbeat(0)
        return _networks[neural_id](samples)

    samples = read_spans(source, wanted)
    prints = [embed(speech) for speech in samples]
    return Hearing(prints, same_voice_groups(embed, samples, prints, [channel for channel, _ in wanted]))


_networks: dict[str, Callable[[Floats], bytes]] = {}
