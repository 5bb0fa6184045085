"""Sampling the groups of speakers whose simulated conversations train the diarizer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from voxseek.audio.synthetic import utterance
from voxseek.common.arrays import Floats
from voxseek.common.units import RATE
from voxseek.training.corpus import round_robin
from voxseek.training.lists import Clip

_CLIPS = 3000  # read at most
_GROUP = 6
_SHORT, _LONG = 20, 100  # seconds used of a clip for the embedding, and for the merge classifier
_RESERVED = 300  # speakers that the embedding does not see, at most
_CONVERSATIONS = 450
_SYNTHETIC = 1000  # the first of the synthetic voices that join in, so that they too are split well


class SpeakerGroups:
    """Reads each clip once, and reserves some speakers for the merge classifier."""

    def __init__(self, clips: Sequence[Clip], rng: np.random.Generator) -> None:
        self._rng = rng
        self._room = min(_RESERVED, len({clip.speaker for clip in clips}) // 3)
        self._reserved: dict[str, NDArray[np.float16]] = {}
        self._weights: dict[str, float] = {}
        self._clips = round_robin(clips, rng)[:_CLIPS]

    def groups(self) -> Iterator[list[Floats]]:
        for first in range(_SYNTHETIC, _SYNTHETIC + 6 * _GROUP, _GROUP):
            yield [utterance(speaker, 8) for speaker in range(first, first + _GROUP)]
        group: dict[str, Floats] = {}
        for clip in self._clips:
            samples = self._read(clip)
            if len(samples) >= 3 * RATE and not self._reserve(clip, samples):
                group[clip.speaker] = samples[: _SHORT * RATE]
            if len(group) == _GROUP:
                yield list(group.values())
                group = {}

    def reserved_groups(self) -> Iterator[list[Floats]]:
        """Monologues, talks and crowds. Call it after `groups`."""
        rng = self._rng
        speakers = [utterance(2 * _SYNTHETIC + n, 14).astype(np.float16) for n in range(20)]
        weights = np.array([14.0] * len(speakers) + list(self._weights.values()))
        speakers += self._reserved.values()
        for _ in range(min(_CONVERSATIONS, 2 * len(speakers))):
            size = rng.choice([1, 2, 3, 4, 6, 10], p=(0.35, 0.27, 0.15, 0.12, 0.07, 0.04))
            group = []
            for speaker in rng.choice(len(speakers), size, replace=False, p=weights / weights.sum()):
                length = int(RATE * np.exp(rng.uniform(np.log(6), np.log(200 / np.sqrt(size)))))
                start = rng.integers(max(1, len(speakers[speaker]) - length))
                group.append(speakers[speaker][start : start + length].astype(np.float32))
            yield group

    def _read(self, clip: Clip) -> Floats:
        wanted = _LONG if len(self._reserved) < self._room else _SHORT
        return replace(clip, end=min(clip.end or np.inf, clip.start + wanted)).samples()

    def _reserve(self, clip: Clip, samples: Floats) -> bool:
        # Audio of no known session may be joined from several, which would pass for one voice's variation.
        weight = len(samples) / RATE * (1 if clip.session is None else 2)
        sampled = len(self._reserved) < self._room and self._rng.random() < (weight - 8) / 60
        if not sampled and clip.speaker not in self._reserved:
            return False
        if weight > self._weights.get(clip.speaker, 0):
            self._reserved[clip.speaker], self._weights[clip.speaker] = samples.astype(np.float16), weight
        return True
