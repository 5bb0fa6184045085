"""Checks a new recording against the watched speakers."""

from collections.abc import Sequence
from typing import NamedTuple

from voxseek.services.search import speaker_query
from voxseek.services.shared.airings import fold
from voxseek.services.shared.core import Core
from voxseek.store import alerts, recordings, speakers, voices
from voxseek.store.database import Connection, Row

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
        arrivals = _recordings_a_day(connection, recording) * recordings.mean_voices(
            connection, _TYPICAL_RECORDINGS
        )
    views = core.scan_indexes.views()  # After the voices were read, so that it holds them.
    voices_a_day = max(_QUIET_DAY_VOICES, arrivals)
    view = next(view for view in views if view.model_id == found[0].model_id)
    by_slot, alarms = {voice.slot: voice for voice in found}, []
    core.scan_indexes.voices_in(view, list(by_slot))  # Raises if the cache holds other prints there.
    for speaker in watched:
        wanted = speaker_query.from_voices(core, [view], speaker_query.samples_of(core, speaker.key))
        new = [
            voice.slot
            for voice in found
            if voice.arrival > speaker.watched_from and voice.speaker in (None, speaker.name)
        ]
        for slot, (score, chance) in wanted.chances(view, new).items():
            if chance * voices_a_day <= speaker.watch and not _rejected(core, speaker, by_slot[slot]):
                alarms.append(Alarm(speaker.key, by_slot[slot], score, chance * voices_a_day))
    return alarms


def store(alarms: Sequence[Alarm], connection: Connection) -> None:
    for alarm in alarms:
        matches = {one.voice.id for one in alarms if one.speaker_key == alarm.speaker_key}
        alerts.add(connection, *alarm, matches=matches)


def _rejected(core: Core, speaker: Row, voice: Row) -> bool:
    with core.database.read() as connection:
        rejected = voices.labelled(connection, speaker.key, confirmed=False)
    return voice.id in {row.id for row in rejected} or [len(rejected)] not in fold(core, [*rejected, voice])


def _recordings_a_day(connection: Connection, recording: Row) -> int:
    day, hour = (recordings.added_around(connection, recording.created_at, span) for span in (_DAY, _HOUR))
    return max(day, _BURST_HOURS * hour)
