"""Finds the voices that are airings of the same audio."""

from collections.abc import Sequence

import numpy as np

from voxseek.arrays import Floats
from voxseek.model.parts import Comparer
from voxseek.neural.prints import unit
from voxseek.outline import same_audio
from voxseek.services.core import Core
from voxseek.store import recordings
from voxseek.store.database import Row, batches

# Only pairs this alike in print and in talk time are worth comparing by their outlines.
_PRINT_COSINE = 0.55
_TALK_RATIO = 0.8
_BLOCK = 512


def fold(core: Core, voices: Sequence[Row]) -> list[list[int]]:
    """Group the positions of `voices`. Groups, and the positions in each, keep their order."""
    suspects = _suspects(core, voices)
    keys = {
        voices[position].recording_key
        for later, earlier in suspects.items()
        for position in (later, *earlier)
    }
    outlines = {}
    if keys:
        with core.database.read() as connection:
            outlines = recordings.read_outlines(connection, list(keys))

    def rebroadcast(one: Row, other: Row) -> bool:
        levels = [outlines.get(voice.recording_key) for voice in (one, other)]
        return bool(levels[0] and levels[1] and same_audio(one.segments, levels[0], levels[1]))

    groups: dict[int, list[int]] = {}
    for position, voice in enumerate(voices):
        firsts = (earlier for earlier in suspects.get(position, []) if earlier in groups)
        first = next((earlier for earlier in firsts if rebroadcast(voice, voices[earlier])), position)
        groups.setdefault(first, []).append(position)
    return list(groups.values())


def _suspects(core: Core, voices: Sequence[Row]) -> dict[int, list[int]]:
    """For a position, the earlier ones that it may repeat."""
    suspects: dict[int, list[int]] = {}
    if len(voices) < 2:
        return suspects
    models, prints, seconds, keys = zip(
        *((voice.model_id, voice.print, voice.seconds, voice.recording_key) for voice in voices), strict=True
    )
    for model_id in set(models):
        comparer = core.shelves.model(model_id).comparer
        # In order of talk time, a voice's possible airings are its neighbours.
        order = sorted(
            (at for at, made_by in enumerate(models) if made_by == model_id), key=seconds.__getitem__
        )
        talk = np.array([seconds[at] for at in order])
        sketches = _sketches(comparer, [prints[at] for at in order])
        for start in range(0, len(order), _BLOCK):
            block = slice(start, start + _BLOCK)
            end = np.searchsorted(talk, talk[block][-1] / _TALK_RATIO, side="right")
            alike = np.triu(sketches[block] @ sketches[start:end].T > _PRINT_COSINE, 1)
            alike &= talk[block, None] >= _TALK_RATIO * talk[None, start:end]
            for one, other in np.argwhere(alike) + start:
                earlier, later = sorted((order[one], order[other]))
                if keys[earlier] != keys[later]:
                    suspects.setdefault(later, []).append(earlier)
    return {later: sorted(earlier) for later, earlier in suspects.items()}


def _sketches(comparer: Comparer, prints: Sequence[bytes]) -> Floats:
    """An even spread of about a thousand dimensions is plenty to see that two prints are near copies."""
    parts = []
    for batch in batches(prints, _BLOCK):
        vectors = comparer.vectors(np.frombuffer(b"".join(batch), np.uint8).reshape(len(batch), -1))
        parts.append(unit(vectors[:, :: vectors.shape[1] // 1000 | 1]))
    return np.concatenate(parts)
