"""The counts that `status` shows."""

from typing import get_args

import sqlalchemy as sa

from voxseek.inputs import RecordingStatus
from voxseek.store.recordings import in_status
from voxseek.store.tables import recordings, speakers, voices

_COUNT = sa.select(sa.func.count())


def recordings_by_status(connection: sa.Connection, total: int) -> dict[RecordingStatus, int]:
    """Nearly all of the `total` rows are ready, so only the others are counted."""
    others: dict[RecordingStatus, int] = {
        status: connection.execute(_COUNT.where(in_status(status))).scalar_one()
        for status in get_args(RecordingStatus)
        if status != "ready"
    }
    samples = connection.execute(_COUNT.where(recordings.c.is_sample == sa.true())).scalar_one()
    ready = total - samples - sum(others.values())
    return {status: others.get(status, ready) for status in get_args(RecordingStatus)}


def named_speakers(connection: sa.Connection) -> int:
    return connection.execute(_COUNT.select_from(speakers)).scalar_one()


def enrolled_clips(connection: sa.Connection) -> int:
    return connection.execute(
        _COUNT.join_from(recordings, voices).where(recordings.c.is_sample == sa.true())
    ).scalar_one()


def neural_prints(connection: sa.Connection, neural_id: str | None, total: int) -> int:
    """Nearly all of the `total` voices have one. Unlike !=, these conditions use the index."""
    if neural_id is None:
        return 0
    made_by = voices.c.neural_id
    lacking = (made_by.is_(None), made_by < neural_id, made_by > neural_id)
    return total - sum(connection.execute(_COUNT.where(one)).scalar_one() for one in lacking)
