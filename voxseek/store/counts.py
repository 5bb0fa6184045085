"""The counts that `status` shows."""

from typing import get_args

import sqlalchemy as sa

from voxseek.inputs import RecordingStatus
from voxseek.store.recordings import in_status
from voxseek.store.tables import recordings, speakers, voices

_COUNT = sa.select(sa.func.count())


def recordings_by_status(connection: sa.Connection) -> dict[RecordingStatus, int]:
    return {
        status: connection.execute(_COUNT.where(in_status(status))).scalar_one()
        for status in get_args(RecordingStatus)
    }


def named_speakers(connection: sa.Connection) -> int:
    return connection.execute(_COUNT.select_from(speakers)).scalar_one()


def enrolled_clips(connection: sa.Connection) -> int:
    return connection.execute(
        _COUNT.join_from(recordings, voices).where(recordings.c.is_sample == sa.true())
    ).scalar_one()


def neural_prints(connection: sa.Connection, neural_id: str | None) -> int:
    return connection.execute(_COUNT.where(voices.c.neural_id == (neural_id or ""))).scalar_one()
