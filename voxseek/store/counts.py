"""The counts that `status` shows."""

from typing import NamedTuple, get_args

import sqlalchemy as sa

from voxseek.inputs import RecordingStatus
from voxseek.store.recordings import in_status
from voxseek.store.tables import recordings, speakers, voices

_COUNT = sa.select(sa.func.count())
_IS_SAMPLE = recordings.c.is_sample == sa.true()
_MADE_BY, _NETWORK = voices.c.neural_id, sa.bindparam("network", type_=sa.Text)
_UNREADY = [status for status in get_args(RecordingStatus) if status != "ready"]
_QUERIES = {
    **{status: _COUNT.where(in_status(status)) for status in _UNREADY},
    "samples": _COUNT.where(_IS_SAMPLE),
    "speakers": _COUNT.select_from(speakers),
    "enrolled": _COUNT.join_from(recordings, voices).where(_IS_SAMPLE),
    # Unlike !=, these conditions use the index.
    "unprinted": _COUNT.where(_NETWORK.is_not(None)).select_from(voices).where(_MADE_BY.is_(None)),
    "below": _COUNT.where(_MADE_BY < _NETWORK),
    "above": _COUNT.where(_MADE_BY > _NETWORK),
}
_ALL = sa.select(*(query.scalar_subquery().label(name) for name, query in _QUERIES.items()))


class Counts(NamedTuple):
    recordings: dict[RecordingStatus, int]
    speakers: int
    enrolled_clips: int
    neural_prints: int


def read(connection: sa.Connection, all_recordings: int, all_voices: int, neural_id: str | None) -> Counts:
    """Most recordings are ready and most voices have a neural print, so only the others are counted."""
    found = connection.execute(_ALL, {"network": neural_id}).one()
    others = {status: getattr(found, status) for status in _UNREADY}
    ready = all_recordings - found.samples - sum(others.values())
    return Counts(
        {status: others.get(status, ready) for status in get_args(RecordingStatus)},
        found.speakers,
        found.enrolled,
        all_voices - found.unprinted - found.below - found.above if neural_id else 0,
    )
