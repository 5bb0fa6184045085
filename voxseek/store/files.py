"""Recordings as an import sees them."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from voxseek.common.digests import SOUND
from voxseek.store.database import Row
from voxseek.store.paging import every_row, rows_among
from voxseek.store.recordings import HAS_AUDIO, RECORDED
from voxseek.store.tables import jobs, recordings


def with_digests(connection: sa.Connection, digests: Sequence[str]) -> list[Row]:
    query = sa.select(*recordings.c["key", "digest", "name"]).where(RECORDED).order_by(recordings.c.key)
    return rows_among(connection, query, recordings.c.digest, digests)


def of_format_1(connection: sa.Connection) -> Iterator[Row]:
    """The recordings indexed in place whose digest is bare hexadecimal, which sorts before any other."""
    query = sa.select(*recordings.c["key", "digest", "seconds"]).where(recordings.c.digest < SOUND)
    return every_row(connection, query.where(recordings.c.path.is_not(None) | recordings.c.offline))


def whole(connection: sa.Connection, keys: Sequence[int]) -> list[Row]:
    return rows_among(connection, sa.select(recordings), recordings.c.key, keys)


def outcomes(connection: sa.Connection, keys: Sequence[int]) -> list[Row]:
    query = sa.select(*recordings.c["key", "name", "path", "status", "error", "offline", "seconds", "damage"])
    return rows_among(connection, query, recordings.c.key, keys)


def offline(connection: sa.Connection) -> list[int]:
    return list(connection.scalars(sa.select(recordings.c.key).where(recordings.c.offline == sa.true())))


def resume_jobs(connection: sa.Connection, key: int) -> None:
    """Jobs were put off while the recording's file was away."""
    connection.execute(jobs.update().filter_by(recording_key=key, token=None).values(held_until=0))


def on_other_models(connection: sa.Connection, model_id: str) -> dict[str, int]:
    """Counts of the recordings that have another model's prints, by the state of their audio."""
    audio = sa.case((~HAS_AUDIO, "erased"), (recordings.c.offline, "offline"), else_="in_reach")
    outdated = sa.select(audio.label("audio")).where(recordings.c.model_id != model_id).subquery()
    counts = sa.select(outdated.c.audio, sa.func.count()).group_by(outdated.c.audio)
    return dict(connection.execute(counts).all())
