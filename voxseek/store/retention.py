"""What erasure and retention look for."""

from collections.abc import Sequence

import sqlalchemy as sa

from voxseek.store import state
from voxseek.store.database import Row
from voxseek.store.recordings import RECORDED, ids_where
from voxseek.store.tables import jobs, labels, recordings


def added_before(connection: sa.Connection, cutoff: float) -> dict[int, str]:
    return ids_where(connection, recordings.c.created_at < cutoff, RECORDED)


def unused_samples(connection: sa.Connection) -> list[int]:
    confirmed = sa.exists().where(labels.c.recording_key == recordings.c.key, labels.c.confirmed)
    return list(ids_where(connection, recordings.c.is_sample == sa.true(), ~confirmed))


def uploads_of(connection: sa.Connection, keys: Sequence[int]) -> list[str]:
    query = sa.select(recordings.c.stored).where(recordings.c.key.in_(keys), recordings.c.stored.is_not(None))
    return list(connection.scalars(query))


def finished_uploads(connection: sa.Connection, cutoff: float, limit: int) -> list[Row]:
    """Uploads from before `cutoff` that have every print."""
    archive = state.read(connection)
    query = sa.select(*recordings.c["key", "id", "stored"]).where(
        recordings.c.stored.is_not(None),
        recordings.c.created_at < cutoff,
        recordings.c.model_id == archive.model_id,
        recordings.c.neural_id.is_not_distinct_from(archive.neural_id),
        ~sa.exists().where(jobs.c.recording_key == recordings.c.key),
    )
    return list(connection.execute(query.limit(limit)))


def drop_uploads(connection: sa.Connection, keys: Sequence[int]) -> None:
    connection.execute(recordings.update().where(recordings.c.key.in_(keys)).values(stored=None))
