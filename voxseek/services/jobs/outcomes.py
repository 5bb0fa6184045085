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
_SAME_SAMPLE = 0.8  # the share of its talk that a named voice must keep, and that must be its own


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
    if not recording.model_id:
        voices.add(connection, model_id, [voice_columns(key, voice, neural_id) for voice in analysis.voices])
        state.advance(connection, "indexed_seconds", analysis.seconds)
    elif recording.replaced:
        _follow_edit(connection, key, analysis.voices, model_id, scorer, neural_id)
    else:
        replace_voices(connection, recording, analysis.voices, model_id, neural_id)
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


def store_prints(
    connection: Connection, key: int, own: Sequence[Row], prints: Sequence[bytes], model_id: str
) -> None:
    """Give the same voices the prints of another model."""
    kept = (
        "id",
        "key",
        "recording_key",
        "channel",
        "seconds",
        "segments",
        "surest",
        "neural_id",
        "neural_print",
    )
    rows = [
        {name: getattr(voice, name) for name in kept} | {"print": content, "inherited_arrival": voice.arrival}
        for voice, content in zip(own, prints, strict=True)
    ]
    voices.replace(connection, own, model_id, rows)
    speakers.relink(connection, key)
    recordings.update(connection, key, model_id=model_id, error=None, error_code=None, offline=False)


def arrival_of(recording: Row, earlier: Sequence[Row]) -> int:
    """For new voices of old speech, so that they raise no alert for a watch that began in between."""
    return int(min((old.arrival for old in earlier), default=recording.key))


def replace_voices(
    connection: Connection,
    recording: Row,
    found: Sequence[PrintedVoice],
    model_id: str,
    neural_id: str | None,
) -> None:
    """Replace a recording's voices, except where that would undo what users said of them."""
    earlier = voices.of_recordings(connection, [recording.key])
    heirs = {old.id: speakers.covering(old.channel, old.segments, found) for old in earlier}
    said = speakers.labels_in(connection, recording.key) if model_id == recording.model_id else []
    overruled = [
        voice for voice in found if _contradicts([one for one in said if heirs[one.voice_id] is voice])
    ]
    named = {label.voice_id for label in said if label.confirmed}
    replaced = [
        old
        for old in earlier
        if not (heirs[old.id] in overruled or (heirs[old.id] is None and old.id in named))
    ]
    new, arrival = [], arrival_of(recording, earlier)
    for voice in found:
        if voice not in overruled:
            ancestors = [old for old in replaced if heirs[old.id] is voice]
            closest = max(
                ancestors,
                key=lambda old: (old.id in named, overlap(old.segments, voice.segments)),
                default=None,
            )
            kept = {"id": closest.id, "key": closest.key} if closest else {}
            if closest and closest.id in named and not _same_talk(closest, voice):
                del kept["key"]  # As a new sample, it has the speaker's suggestions made anew.
            new.append(voice_columns(recording.key, voice, neural_id) | kept | {"inherited_arrival": arrival})
    voices.replace(connection, replaced, model_id, new)
    speakers.relink(connection, recording.key)


def _same_talk(old: Row, new: PrintedVoice) -> bool:
    return overlap(old.segments, new.segments) >= _SAME_SAMPLE * max(
        duration(old.segments), duration(new.segments)
    )


def _contradicts(labels: Sequence[Row]) -> bool:
    """Whether users told apart the voices that these labels are on."""
    return any(
        one.confirmed
        and one.voice_id != other.voice_id
        and (one.speaker_key != other.speaker_key) == other.confirmed
        for one in labels
        for other in labels
    )


def _follow_edit(
    connection: Connection,
    key: int,
    found: Sequence[PrintedVoice],
    model_id: str,
    scorer: Scorer,
    neural_id: str | None,
) -> None:
    """Replace the voices of a file that has changed. Names follow the sound, since times may have moved."""
    new = [voice_columns(key, voice, neural_id) for voice in found]
    earlier = voices.of_recordings(connection, [key])
    for old in reversed(earlier):  # Who talks most passes on their id.
        heir = _heir(old, found, scorer if old.model_id == model_id else None)
        if heir:
            new[found.index(heir)] |= {"id": old.id, "key": old.key, "inherited_arrival": old.arrival}
        place = {"channel": heir.channel, "segments": heir.segments} if heir else {"voice_id": None}
        speakers.move(connection, old.id, **place)
    voices.replace(connection, earlier, model_id, new)
    speakers.relink(connection, key)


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
