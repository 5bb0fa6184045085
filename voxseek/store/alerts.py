"""The alerts that watched speakers raise."""

import time

import sqlalchemy as sa

from voxseek.inputs import Paging
from voxseek.store import state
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


def add(connection: sa.Connection, speaker_key: int, voice: Row, score: float, expected_false: float) -> None:
    """A recording is checked again when it gets new prints, but a voice raises one alert a speaker."""
    still_there = sa.exists().where(speakers.c.key == speaker_key) & sa.exists().where(
        voices.c.id == voice.id
    )
    told = sa.exists().where(alerts.c.speaker_key == speaker_key, alerts.c.voice_id == voice.id)
    if connection.scalar(sa.select(still_there & ~told)):
        values = {"key": state.new_key(connection), "speaker_key": speaker_key, "at": time.time()}
        verdict = {"score": score, "expected_false": expected_false}
        connection.execute(alerts.insert(), values | verdict | span_of(voice))


def feed(
    connection: sa.Connection, speaker_key: int | None, paging: Paging, *, newest_first: bool
) -> tuple[list[Row], str | None]:
    query = _FEED if speaker_key is None else _FEED.where(alerts.c.speaker_key == speaker_key)
    return page(connection, query, paging, newest_first=newest_first)
