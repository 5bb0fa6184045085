"""Recordings as their turns, with what is said in each. Unlike the other results, these need numpy."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

from voxseek import results
from voxseek.services.shared import spoken_words
from voxseek.services.shared.present import count_notices
from voxseek.store import voices as stored_voices
from voxseek.store.database import Connection, Row

_TIME_ORDER: Any = itemgetter("start", "channel", "end")


def turns_of(connection: Connection, rows: Sequence[Row]) -> list[results.Turns]:
    voices, own = stored_voices.of_recordings(connection, [row.key for row in rows]), defaultdict(list)
    texts = spoken_words.texts(connection, voices)
    for voice in voices:
        own[voice.recording_key].append(voice)
    return [
        results.Turns(
            recording_id=row.id,
            name=row.name,
            corrected=row.corrected,
            notices=count_notices(connection, row, own[row.key]),
            turns=in_time_order(own[row.key], texts),
        )
        for row in rows
    ]


def in_time_order(voices: Sequence[Row], texts: Mapping[int, Mapping[int, str]]) -> list[Any]:
    """The fields of `results.Turn`, for each segment of one recording's voices."""
    turns = []
    for voice in voices:
        who = {
            "channel": voice.channel,
            "voice_id": voice.id,
            "speaker": voice.speaker or voice.suggested,
            "confirmed": bool(voice.speaker),
        }
        said = texts.get(voice.key, {})
        turns += [
            {"start": start, "end": end, "text": said.get(at), **who}
            for at, (start, end) in enumerate(voice.segments)
        ]
    return sorted(turns, key=_TIME_ORDER)
