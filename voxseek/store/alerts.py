"""The alerts that watched speakers raise."""

import time
from collections.abc import Container

import sqlalchemy as sa

from voxseek.common.spans import overlap
from voxseek.inputs import Paging
from voxseek.store import events, state
from voxseek.store.database import Row
from voxseek.store.paging import page
from voxseek.store.speakers import span_of
from voxseek.store.tables import alerts, recordings, speakers, voices

_FEED = (
    sa.select(
        alerts,
        speakers.c.name.label("speaker"),
        recordings.c.id.label("recording_id"),
        recordings.c.name,
        recordings.c.seconds.label("recording_seconds"),
    )
    .join_from(alerts, speakers)
    .join_from(alerts, recordings)
)


def add(
    connection: sa.Connection,
    speaker_key: int,
    voice: Row,
    score: float,
    expected_false: float,
    *,
    matches: Container[str],
) -> None:
    """A recording is checked again when it gets new voices, but the same speech raises one alert a speaker.

    `matches` are the ids of all its voices that now match the speaker.
    """
    still_there = sa.exists().where(speakers.c.key == speaker_key) & sa.exists().where(
        voices.c.id == voice.id
    )
    place = {"speaker_key": speaker_key, "recording_key": voice.recording_key, "channel": voice.channel}
    told = connection.execute(sa.select(alerts).filter_by(**place)).all()
    if not connection.scalar(sa.select(still_there)) or any(alert.voice_id == voice.id for alert in told):
        return
    verdict = {"score": score, "expected_false": expected_false} | span_of(voice)
    same = next(
        (one for one in told if one.voice_id and overlap(one.segments, voice.segments) > voice.seconds / 2),
        None,
    )
    if same is None:
        key = state.new_key(connection)
        connection.execute(alerts.insert(), verdict | place | {"key": key, "at": time.time()})
        events.add_for_alert(connection, key, speaker_key, voice)
    elif same.voice_id not in matches:  # It was about a voice that has since been told apart from this one.
        connection.execute(alerts.update().filter_by(key=same.key).values(verdict))


def feed(
    connection: sa.Connection, speaker_key: int | None, paging: Paging, *, newest_first: bool
) -> tuple[list[Row], str | None]:
    query = _FEED if speaker_key is None else _FEED.where(alerts.c.speaker_key == speaker_key)
    return page(connection, query, paging, newest_first=newest_first)
