"""Storing what a job made of a recording. Each function runs in the transaction that ends the job."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from voxseek.common.spans import duration, overlap
from voxseek.model.interfaces import Scorer
from voxseek.services.jobs.analysis import Analysis, PrintedVoice
from voxseek.store import earlier_sounds, recordings, speakers, state, voices
from voxseek.store.database import Connection, Row

# In a file that has changed, a voice is an old one if their prints share much of the same speech.
_STAYED_COSINE, _MOVED_COSINE = 0.45, 0.6


def voice_columns(recording_key: int, voice: PrintedVoice, neural_id: str | None = None) -> dict[str, Any]:
    return {
        "id": state.new_id(),
        "recording_key": recording_key,
        "channel": voice.channel,
        "seconds": duration(voice.segments),
        "segments": voice.segments,
        "surest": voice.surest,
        "print": voice.print,
        "neural_id": neural_id if voice.neural_print else None,
        "neural_print": voice.neural_print,
        "inherited_arrival": None,
    }


def store_analysis(
    connection: Connection, key: int, analysis: Analysis, model_id: str, scorer: Scorer, neural_id: str | None
) -> None:
    recording = recordings.by_key(connection, key)
    earlier = voices.of_recordings(connection, [key]) if recording.model_id else []
    new = [voice_columns(key, voice, neural_id) for voice in analysis.voices]
    for old in reversed(earlier):  # Of two with one heir, the one who talks most passes on its id.
        edited = old.model_id == model_id
        heir = _heir(old, analysis.voices, scorer if edited else None)
        if heir:
            new[analysis.voices.index(heir)] |= {
                "id": old.id,
                "key": old.key,
                "inherited_arrival": old.arrival,
            }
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
    earlier_sounds.restore(connection, recording)
    if analysis.recorded_at:
        recordings.follow_tags(connection, recording, analysis.recorded_at.timestamp())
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
        replaced=False,
        model_id=model_id,
        neural_id=neural_id,
    )


def store_second_pass(
    connection: Connection, recording: Row, found: Sequence[PrintedVoice], neural_id: str | None
) -> None:
    """Replace a recording's voices, except where that would undo what users said of them."""
    earlier = voices.of_recordings(connection, [recording.key])
    heirs = {old.id: speakers.covering(old.channel, old.segments, found) for old in earlier}
    said = speakers.labels_in(connection, recording.key)
    overruled = [
        voice for voice in found if _contradicts([one for one in said if heirs[one.voice_id] is voice])
    ]
    named = {label.voice_id for label in said if label.confirmed}
    replaced = [
        old
        for old in earlier
        if not (heirs[old.id] in overruled or (heirs[old.id] is None and old.id in named))
    ]
    # Their speech is no newer than it was, so they raise no alert for a watch that began in between.
    arrival = min((old.arrival for old in earlier), default=recording.key)
    new = []
    for voice in found:
        if voice not in overruled:
            ancestors = [old for old in replaced if heirs[old.id] is voice]
            closest = max(
                ancestors,
                key=lambda old: (old.id in named, overlap(old.segments, voice.segments)),
                default=None,
            )
            kept = {"id": closest.id, "key": closest.key} if closest else {}
            new.append(voice_columns(recording.key, voice, neural_id) | kept | {"inherited_arrival": arrival})
    voices.remove(connection, [old.key for old in replaced])
    voices.add(connection, recording.model_id, new)
    speakers.relink(connection, recording.key)


def _contradicts(labels: Sequence[Row]) -> bool:
    """Whether users told apart the voices that these labels are on."""
    return any(
        one.confirmed
        and one.voice_id != other.voice_id
        and (one.speaker_key != other.speaker_key) == other.confirmed
        for one in labels
        for other in labels
    )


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
