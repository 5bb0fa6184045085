"""Checks a new recording against the watched speakers."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from voxseek.services.search import speaker_query
from voxseek.services.shared.airings import fold
from voxseek.services.shared.core import Core
from voxseek.store import speakers, state, voices
from voxseek.store.database import Row
from voxseek.store.recordings import in_status
from voxseek.store.tables import alerts, recordings
from voxseek.store.tables import speakers as speakers_table
from voxseek.store.tables import voices as voices_table

_HOUR, _DAY = 3600, 86400
_QUIET_DAY_VOICES = 20
_TYPICAL_RECORDINGS = 500
# A burst is expected to go on for a working day, or its first hour would use up many days' tolerance.
_BURST_HOURS = 8


class Alarm(NamedTuple):
    speaker_key: int
    voice: Row
    score: float
    false_a_day: float


def find(core: Core, recording: Row) -> list[Alarm]:
    with core.database.read() as connection:
        found = voices.of_recordings(connection, [recording.key])
        if recording.is_sample or not found:
            return []
        watched = speakers.watched(connection)
        arrivals = _recordings_a_day(connection, recording) * _voices_a_recording(connection)
    views = core.scan_indexes.views()  # After the voices were read, so that it holds them.
    voices_a_day = max(_QUIET_DAY_VOICES, arrivals)
    view = next(view for view in views if view.model_id == found[0].model_id)
    by_slot, alarms = {voice.slot: voice for voice in found}, []
    for speaker in watched:
        wanted = speaker_query.from_voices(core, [view], speaker_query.samples_of(core, speaker.key))
        new = [voice.slot for voice in found if voice.key > speaker.watched_from]
        for slot, (score, chance) in wanted.chances(view, new).items():
            if chance * voices_a_day <= speaker.watch and not _rejected(core, speaker, by_slot[slot]):
                alarms.append(Alarm(speaker.key, by_slot[slot], score, chance * voices_a_day))
    return alarms


def store(alarms: Sequence[Alarm], connection: sa.Connection) -> None:
    """A recording is checked again when it gets new prints, but a voice raises one alert a speaker."""
    for speaker_key, voice, score, false_a_day in alarms:
        still_there = sa.exists().where(speakers_table.c.key == speaker_key) & sa.exists().where(
            voices_table.c.id == voice.id
        )
        told = sa.exists().where(alerts.c.speaker_key == speaker_key, alerts.c.voice_id == voice.id)
        if connection.scalar(sa.select(still_there & ~told)):
            values = {"key": state.new_key(connection), "speaker_key": speaker_key, "at": time.time()}
            verdict = {"score": score, "expected_false": false_a_day}
            connection.execute(alerts.insert(), values | verdict | speakers.span_of(voice))


def _rejected(core: Core, speaker: Row, voice: Row) -> bool:
    with core.database.read() as connection:
        rejected = voices.labelled(connection, speaker.key, confirmed=False)
    return voice.id in {row.id for row in rejected} or [len(rejected)] not in fold(core, [*rejected, voice])


def _voices_a_recording(connection: sa.Connection) -> float:
    latest = sa.select(recordings.c.key).where(in_status("ready")).order_by(recordings.c.key.desc())
    some = latest.limit(_TYPICAL_RECORDINGS).subquery()
    own = sa.select(sa.func.count()).where(voices_table.c.recording_key == some.c.key).scalar_subquery()
    return float(connection.scalar(sa.select(sa.func.avg(own)).select_from(some)) or 0)


def _recordings_a_day(connection: sa.Connection, recording: Row) -> int:
    def around(seconds: int) -> int:
        window = recordings.c.created_at.between(
            recording.created_at - seconds, recording.created_at + seconds
        )
        return connection.execute(sa.select(sa.func.count()).where(window)).scalar_one()

    return max(around(_DAY), _BURST_HOURS * around(_HOUR))
