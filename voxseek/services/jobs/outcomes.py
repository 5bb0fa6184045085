"""Storing what a job made of a recording. Each function runs in the transaction that ends the job."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from voxseek.common.spans import duration, merged
from voxseek.model.interfaces import Scorer
from voxseek.neural import prints as neural_prints
from voxseek.services.jobs.analysis import Analysis, Hearing, PrintedVoice
from voxseek.store import recordings, speakers, state, voices
from voxseek.store.database import Connection, Row

# In a file that has changed, a voice is an old one if their prints share much of the same speech.
_STAYED_COSINE, _MOVED_COSINE = 0.45, 0.6


def voice_columns(recording_key: int, voice: PrintedVoice, voice_id: str | None = None) -> dict[str, Any]:
    return {
        "id": voice_id or state.new_id(),
        "recording_key": recording_key,
        "channel": voice.channel,
        "seconds": duration(voice.segments),
        "segments": voice.segments,
        "surest": voice.surest,
        "print": voice.print,
    }


def store_analysis(
    connection: Connection, key: int, analysis: Analysis, model_id: str, scorer: Scorer
) -> None:
    recording = recordings.by_key(connection, key)
    earlier = voices.of_recordings(connection, [key]) if recording.model_id else []
    new = [voice_columns(key, voice) for voice in analysis.voices]
    for old in reversed(earlier):  # Of two with one heir, the one who talks most passes on its id.
        edited = old.model_id == model_id
        heir = _heir(old, analysis.voices, scorer if edited else None)
        if heir:
            new[analysis.voices.index(heir)] |= {"id": old.id, "key": old.key}
        if edited:
            place = {"channel": heir.channel, "segments": heir.segments} if heir else {"voice_id": None}
            speakers.move(connection, old.id, **place)
    if earlier:
        voices.remove_of_recordings(connection, [key])
    voices.add(connection, model_id, new)
    if recording.model_id:
        speakers.relink(connection, key)
    else:
        state.advance(connection, "indexed_seconds", analysis.seconds)
    tagged_at = analysis.recorded_at.timestamp() if analysis.recorded_at else None
    recordings.set_envelope(connection, key, analysis.envelope)
    recordings.update(
        connection,
        key,
        status="ready",
        error=None,
        error_code=None,
        offline=False,
        seconds=round(analysis.seconds, 3),
        channels=analysis.channels,
        damage=analysis.damage,
        recorded_at=tagged_at if recording.recorded_at is None else recording.recorded_at,
        model_id=model_id,
        neural_id=None,
    )


def store_hearing(
    connection: Connection, heard: Sequence[Row], hearing: Hearing, neural_id: str, scorer: Scorer
) -> None:
    """Store the neural prints, and make one voice of each group. `heard` comes most talk first."""
    key = heard[0].recording_key
    named = {voice.id: voice.speaker for voice in voices.of_recordings(connection, [key])}
    groups = []
    for group in hearing.groups:
        names = {named[heard[position].id] for position in group} - {None}
        groups += [[position] for position in group] if len(names) > 1 else [group]  # Users know better.
    for group in groups:
        members, prints = (
            [heard[position] for position in group],
            [hearing.prints[position] for position in group],
        )
        values: dict[str, Any] = {"neural_print": prints[0]}
        if len(group) > 1:
            segments = merged((span for voice in members for span in voice.segments), gap=0.05)
            values = {
                "neural_print": neural_prints.joined(prints, [voice.seconds for voice in members]),
                "print": scorer.joined([voice.print for voice in members]),
                "segments": segments,
                "seconds": duration(segments),
            }
            voices.remove(connection, [voice.key for voice in members[1:]])
        voices.update(connection, members[0].key, neural_id=neural_id, **values)
    voices.touch(connection, key)
    speakers.relink(connection, key)
    recordings.update(connection, key, neural_id=neural_id, offline=False)


def _heir(old: Row, voices: Sequence[PrintedVoice], scorer: Scorer | None) -> PrintedVoice | None:
    """The new voice that is the old one: by time on a new model, and by sound too in a changed file."""
    same_time: PrintedVoice | None = speakers.covering(old.channel, old.segments, voices)
    if scorer is None or not voices:
        return same_time
    prints = b"".join([old.print, *(voice.print for voice in voices)])
    vectors = scorer.vectors(np.frombuffer(prints, np.uint8).reshape(len(voices) + 1, -1))
    cosines = vectors[1:] @ vectors[0]
    best = voices[int(cosines.argmax())]
    return best if cosines.max() > (_STAYED_COSINE if best is same_time else _MOVED_COSINE) else None
