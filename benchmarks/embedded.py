"""Both prints of labelled speech, kept on disk: embedding takes minutes, and scoring seconds."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.trials import Voices
from voxseek.audio.decode import open_audio, read_spans
from voxseek.common.arrays import Floats
from voxseek.common.spans import Span, overlap
from voxseek.common.tables import read_table
from voxseek.common.units import RATE
from voxseek.model.file import Model
from voxseek.neural.network import Network
from voxseek.training.augmentation import Augmenter
from voxseek.training.lists import Clip
from voxseek.voices.find import find_voices, whole_statistics

_CLIP_SECONDS = 8


@dataclass(frozen=True)
class Embedder:
    model: Model
    network: Network
    cache: Path

    def clips(self, name: str, clips: Sequence[Clip], conditions: Sequence[str]) -> Voices:
        """The start of each clip, a person to a clip, augmented by each of the conditions in turn."""

        def voices() -> Iterator[Voices]:
            starts = [clip.samples()[: _CLIP_SECONDS * RATE] for clip in clips]
            augmenter = Augmenter(starts, 24, np.random.default_rng(0))
            for person, (samples, condition) in enumerate(zip(starts, cycle(conditions))):
                speech = augmenter.apply(samples, condition)
                statistics = whole_statistics(speech, self.model.front_end, self.model.ubm)
                yield self._voice(self.model.scorer.encode(statistics), speech, person, person)

        return self._cached(name, voices)

    def archive(self, folder: Path) -> Voices:
        """The main voice of each file that `truth.csv` lists, found as an archive finds it."""

        def voices() -> Iterator[Voices]:
            casts: dict[str, dict[tuple[str, str], list[Span]]] = defaultdict(lambda: defaultdict(list))
            for row in read_table(folder / "truth.csv", required=[["file"], ["speaker"], ["session"]]):
                span = Span(float(row.get("start")), float(row.get("end")))
                casts[row.get("file")][row.get("speaker"), row.get("session")].append(span)
            sessions = sorted({session for cast in casts.values() for session in cast})
            people = sorted({speaker for speaker, _ in sessions})
            for name, cast in casts.items():
                with open_audio(folder / name) as audio:
                    found = find_voices(audio, self.model)
                for voice in found[:1]:
                    session = max(cast, key=lambda one: overlap(voice.segments, cast[one]))
                    (speech,) = read_spans(folder / name, [(voice.channel, voice.surest)])
                    labels = people.index(session[0]), sessions.index(session)
                    yield self._voice(self.model.scorer.encode(voice.statistics), speech, *labels)

        return self._cached(folder.name, voices)

    def _voice(self, ace: bytes, speech: Floats, person: int, session: int) -> Voices:
        rows = np.frombuffer(ace, np.uint8)[None], np.frombuffer(self.network.embed(speech), np.int8)[None]
        return Voices(*rows, np.array([person]), np.array([session]))

    def _cached(self, name: str, make: Callable[[], Iterable[Voices]]) -> Voices:
        path = self.cache / f"{name}.npz"
        if not path.exists():
            self.cache.mkdir(parents=True, exist_ok=True)
            np.savez(path, **vars(Voices.of(make())))
        with np.load(path) as stored:
            return Voices(**stored)
