"""Recordings as their turns, with what is said in each. Unlike the other results, these need numpy."""

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from voxseek import results
from voxseek.services.shared import spoken_words
from voxseek.services.shared.present import segments
from voxseek.store import voices as stored_voices
from voxseek.store.database import Connection, Row

_TIME_ORDER: Any = itemgetter("start", "channel", "end")


def turns_of(connection: Connection, rows: Sequence[Row]) -> list[results.Turns]:
    found: defaultdict[int, list[Any]] = defaultdict(list)
    voices = stored_voices.of_recordings(connection, [row.key for row in rows])
    texts = spoken_words.texts(connection, voices)
    for voice in voices:
        who = {
            "channel": voice.channel,
            "voice_id": voice.id,
            "speaker": voice.speaker or voice.suggested,
            "confirmed": bool(voice.speaker),
        }
        said = texts.get(voice.key, {})
        found[voice.recording_key] += [
            segment | who | {"text": said.get(at)} for at, segment in enumerate(segments(voice.segments))
        ]
    return [
        results.Turns(
            recording_id=row.id,
            name=row.name,
            corrected=row.corrected,
            turns=sorted(found[row.key], key=_TIME_ORDER),
        )
        for row in rows
    ]
