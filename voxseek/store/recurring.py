"""The people who recur: pages by their rows' totals, and the voices to sum up for a filter."""

from collections.abc import Sequence

import sqlalchemy as sa

from voxseek.common.arrays import Ints
from voxseek.inputs import Filter, Recurrence
from voxseek.store.columns import integers, microseconds
from voxseek.store.database import Row
from voxseek.store.people import AIRING
from voxseek.store.recordings import matching
from voxseek.store.tables import people, recordings, speakers, voices

_NAMED = sa.select(*people.c["key", "seconds", "recordings"], speakers.c.name.label("speaker")).outerjoin(
    speakers
)


def page(connection: sa.Connection, wanted: Recurrence) -> tuple[Sequence[int], int]:
    """The keys of a page of the whole archive's people, most talk first; and how many there are in all."""
    recurs = people.c.recordings >= min(wanted.min_recordings, 2**62)
    total = connection.execute(sa.select(sa.func.count()).where(recurs)).scalar_one()
    if wanted.offset >= total:
        return [], total
    query = sa.select(people.c.key).where(recurs).order_by(people.c.seconds.desc(), people.c.key.desc())
    return connection.scalars(query.offset(wanted.offset).limit(wanted.limit)).all(), total


def with_keys(connection: sa.Connection, keys: Sequence[int]) -> list[Row]:
    """Each one's key, speaker, seconds and recordings, in the order given."""
    found = {row.key: row for row in connection.execute(_NAMED.where(people.c.key.in_(keys)))}
    return [found[key] for key in keys]


def linked_columns(connection: sa.Connection, wanted: Filter) -> dict[str, Ints]:
    """The voices that pass the filter and have a person."""
    query = sa.select(
        *voices.c["key", "person_key", "recording_key"],
        AIRING.label("airing"),
        microseconds(voices.c.seconds).label("microseconds"),
    )
    # Adding 0 keeps the planner on the filter's recordings.
    return integers(connection, query.join(recordings).where(matching(wanted), voices.c.person_key + 0 > 0))
