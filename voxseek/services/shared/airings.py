"""Finds the voices that are airings of the same audio."""

from collections.abc import Iterator, Sequence

import numpy as np

from voxseek.common.arrays import Floats, unit
from voxseek.features.rebroadcast import same_audio
from voxseek.model.interfaces import Scorer
from voxseek.services.shared.core import Core
from voxseek.store import recordings
from voxseek.store.database import Row, batches

# Only pairs this alike in print and in talk time are worth comparing by their envelopes.
_PRINT_COSINE = 0.42
_TALK_GAP = 0.2
_BLOCK = 512


def fold(core: Core, voices: Sequence[Row]) -> list[list[int]]:
    """Group the positions of `voices`. Groups, and the positions in each, keep their order."""
    suspects = sorted(set(_suspects(core, voices))) if len(voices) > 1 else []
    first_airing, recording_keys = list(range(len(voices))), [voice.recording_key for voice in voices]
    for pairs in batches(suspects, _BLOCK):
        keys = {recording_keys[position] for pair in pairs for position in pair}
        with core.database.read() as connection:
            envelopes = recordings.read_envelopes(connection, list(keys))
        for later, earlier in pairs:
            one, other = voices[later], voices[earlier]
            own, others = envelopes.get(recording_keys[later]), envelopes.get(recording_keys[earlier])
            unfolded = first_airing[later] == later
            if unfolded and own and others and same_audio(one.segments, own, other.segments, others):
                first_airing[later] = first_airing[earlier]
    groups: dict[int, list[int]] = {}
    for position, first in enumerate(first_airing):
        groups.setdefault(first, []).append(position)
    return list(groups.values())


def _suspects(core: Core, voices: Sequence[Row]) -> Iterator[tuple[int, int]]:
    """A position, and an earlier one that it may repeat.

    A regular's voices are all alike, so each is tried only against the nearest in print and in timing.
    """
    for model_id in {voice.model_id for voice in voices}:
        positions, own = zip(
            *(pair for pair in enumerate(voices) if pair[1].model_id == model_id), strict=True
        )
        keys = np.array([voice.recording_key for voice in own])
        talk, extent = np.array([(one.seconds, one.segments[-1][1] - one.segments[0][0]) for one in own]).T
        sketches = _sketches(core.scan_indexes.model(model_id).scorer, [voice.print for voice in own])
        for start in range(0, len(own), _BLOCK):
            later, earlier = slice(start, start + _BLOCK), slice(start + _BLOCK)
            cosines = np.tril(sketches[later] @ sketches[earlier].T, start - 1)
            gaps = abs(talk[later, None] - talk[earlier])
            alike = (cosines > _PRINT_COSINE) & (gaps <= _TALK_GAP * talk[later, None])
            alike &= keys[later, None] != keys[earlier]
            gaps += abs(extent[later, None] - extent[earlier])
            rows = np.flatnonzero(alike.any(axis=1))
            for nearness in (cosines, -gaps):
                columns = np.where(alike[rows], nearness[rows], -np.inf).argmax(axis=1)
                for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
                    yield positions[start + row], positions[column]


def _sketches(scorer: Scorer, prints: Sequence[bytes]) -> Floats:
    """An even spread of about a thousand dimensions is plenty to see that two prints are near copies."""
    parts = []
    for batch in batches(prints, _BLOCK):
        vectors = scorer.vectors(np.frombuffer(b"".join(batch), np.uint8).reshape(len(batch), -1))
        parts.append(unit(vectors[:, :: vectors.shape[1] // 1000 | 1]))
    return np.concatenate(parts)
