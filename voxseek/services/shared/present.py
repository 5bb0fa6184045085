"""Rows of the database as the results that callers see."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from typing import Any

from voxseek import results
from voxseek.common.dates import written
from voxseek.common.levels import why_no_speech
from voxseek.common.spans import Span, duration
from voxseek.store import jobs, places
from voxseek.store import recordings as stored_recordings
from voxseek.store import speakers as stored_speakers
from voxseek.store import voices as stored_voices
from voxseek.store.database import Connection, Row

_DUPLICATES = 20

# As floats, the last microseconds of the year 9999 round up to a date that Python cannot hold.
_LAST_TIMESTAMP = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC).timestamp()


def moment(timestamp: float) -> datetime:
    since_epoch = timedelta(seconds=min(timestamp, _LAST_TIMESTAMP))
    return datetime.fromtimestamp(0, UTC) + since_epoch  # Windows refuses negative timestamps.


def date_text(recording: Row) -> str | None:
    known = recording.recorded_at is not None
    return written(moment(recording.recorded_at), recording.date_precision) if known else None


def segments(spans: Iterable[Span]) -> list[Any]:
    return [{"start": start, "end": end} for start, end in spans]


def talk(voice: Any) -> dict[str, Any]:
    """The fields of `results.Talk`, from anything with a channel and segments."""
    spans = voice.segments
    return {"channel": voice.channel, "seconds": round(duration(spans), 2), "segments": segments(spans)}


def place(voice: Row) -> dict[str, Any]:
    """The fields of `results.Place`."""
    return talk(voice) | {
        "recording_id": voice.recording_id,
        "name": voice.name,
        "path": voice.path and path_text(voice.path),
        "offline": voice.offline,
        "voice_id": voice.id,
        "recorded_at": None if voice.recorded_at is None else moment(voice.recorded_at),
        "date_precision": voice.date_precision,
        "recording_seconds": voice.recording_seconds,
        "metadata": voice.metadata,
        **names(voice),
    }


def names(voice: Row) -> dict[str, Any]:
    return {"speaker": voice.speaker, "suggested": None if voice.speaker else voice.suggested}


def path_text(path: bytes) -> str:
    return path.decode(errors="replace")


def recordings(connection: Connection, rows: Sequence[Row]) -> list[results.Recording]:
    voices = defaultdict(list)
    for voice in stored_voices.of_recordings(connection, [row.key for row in rows]):
        voices[voice.recording_key].append(results.Voice(id=voice.id, **names(voice), **talk(voice)))
    refining = jobs.refining(connection, [row.key for row in rows])
    voiceless = stored_recordings.read_envelopes(connection, [row.key for row in rows if not voices[row.key]])
    paths: defaultdict[int, list[str]] = defaultdict(list)
    for found in places.of_recordings(connection, [row.key for row in rows]):
        paths[found.recording_key] += [] if found.missing else [path_text(found.path)]
    twins = stored_recordings.ids_sharing_digests(connection, [row.key for row in rows], _DUPLICATES + 1)
    return [
        results.Recording(
            **{
                name: getattr(row, name)
                for name in ("id", "name", "status", "error", "error_code", "metadata")
            },
            notices=[]
            if row.replaced
            else _notices(connection, row, voices[row.key], voiceless.get(row.key)),
            seconds=row.seconds,
            channels=row.channels,
            recorded_at=None if row.recorded_at is None else moment(row.recorded_at),
            date_precision=row.date_precision,
            created_at=moment(row.created_at),
            path=row.path and path_text(row.path),
            paths=paths[row.key],
            offline=row.offline,
            duplicates=[one for one in twins.get(row.digest, []) if one != row.id][:_DUPLICATES],
            has_audio=bool(row.stored or row.path),
            refining=row.key in refining,
            damage=segments(row.damage),
            voices=voices[row.key],
        )
        for row in rows
    ]


def _notices(
    connection: Connection, recording: Row, voices: Sequence[Any], voiceless_envelope: bytes | None
) -> list[str]:
    notices = [] if voiceless_envelope is None else [why_no_speech(voiceless_envelope)]
    if recording.damage:
        lost, first = duration(recording.damage), recording.damage[0][0]
        notices.append(f"The file is damaged: {lost:.1f} s could not be read, first at {first:.1f} s.")
    return notices + count_notices(connection, recording, voices)


def count_notices(connection: Connection, recording: Row, voices: Sequence[Any]) -> list[str]:
    """Why a recording has another number of voices than users stated, once they have been found again."""
    if recording.people in (None, len(voices)):
        return []
    if jobs.lanes_due(connection, recording.key) & {jobs.Lane.UPLOAD, jobs.Lane.UPLOAD_NEURAL}:
        return []
    if recording.error:
        why = "The turns could not be found again."
    elif len(voices) < recording.people:
        why = "There is too little speech to tell more apart."
        why = why if recording.segmentation_id else "Only the second pass splits a voice, and it is off."
        why += " Give a stretch to a new voice instead."
    elif len(voices) == len({voice.channel for voice in voices}):
        why = "Voices on different channels are never joined."
    else:
        why = "Voices that were named or rejected are kept. Take back a wrong name first, or join voices."
    return [
        f"The number of people was given as {recording.people}, and that of voices is {len(voices)}. {why}"
    ]


def sample(label: Row) -> results.Sample:
    recording_id = None if label.is_sample else label.recording_id
    return results.Sample(
        id=str(label.key),
        recording_id=recording_id,
        name=label.name,
        voice_id=label.voice_id,
        recording_seconds=label.recording_seconds,
        **talk(SimpleNamespace(channel=label.channel, segments=label.voice_segments or label.segments)),
    )


def speakers(connection: Connection, rows: Sequence[Row]) -> list[results.Speaker]:
    keys, said = [row.key for row in rows], defaultdict(list)
    lapsed = set(stored_speakers.lapsed(connection, keys))
    for label in stored_speakers.labels_of(connection, keys):
        said[label.speaker_key, label.confirmed].append(sample(label))
    return [
        results.Speaker(
            id=str(row.key),
            name=row.name,
            ignored=row.ignored,
            watch=row.watch,
            watch_lapsed=row.name in lapsed,
            seconds=round(sum(entry.seconds for entry in said[row.key, True]), 2),
            samples=said[row.key, True],
            rejections=said[row.key, False],
        )
        for row in rows
    ]


def alert(row: Row) -> results.Alert:
    shared = {
        name: getattr(row, name)
        for name in ("speaker", "recording_id", "name", "voice_id", "recording_seconds", "expected_false")
    }
    return results.Alert(
        cursor=str(row.key), at=moment(row.at), score=round(row.score, 4), **shared, **talk(row)
    )
