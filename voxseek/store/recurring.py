"""Pages of the people who recur: from their rows' totals, or summed up for a filter."""

import sqlalchemy as sa

from voxseek.inputs import Filter, Recurrence
from voxseek.store.database import Row
from voxseek.store.people import AIRING
from voxseek.store.recordings import RECORDED, matching
from voxseek.store.tables import people, recordings, speakers, voices


def narrowing(wanted: Filter) -> sa.ColumnElement[bool] | None:
    """The filter as a condition on recordings, or None where it lets all pass."""
    chosen = matching(wanted)
    return None if chosen.compare(RECORDED) else chosen


def page(connection: sa.Connection, wanted: Recurrence) -> tuple[list[Row], int]:
    """Each one's key, speaker, seconds and recordings, most talk first; and how many there are in all."""
    chosen = narrowing(wanted)
    totals = people if chosen is None else _totals(chosen)
    recurs = totals.c.recordings >= min(wanted.min_recordings, 2**62)
    total = connection.execute(sa.select(sa.func.count()).where(recurs)).scalar_one()
    if wanted.offset >= total:
        return [], total
    some = (
        sa.select(*totals.c["key", "seconds", "recordings"])
        .where(recurs)
        .order_by(totals.c.seconds.desc(), totals.c.key.desc())
        .offset(wanted.offset)
        .limit(wanted.limit)
        .subquery()
    )
    named = _named(some).order_by(some.c.seconds.desc(), some.c.key.desc())
    return list(connection.execute(named)), total


def one(connection: sa.Connection, key: int) -> Row:
    own = sa.select(*people.c["key", "seconds", "recordings"]).filter_by(key=key).subquery()
    return connection.execute(_named(own)).one()


def _named(totals: sa.Subquery) -> sa.Select[*tuple[object, ...]]:
    return (
        sa.select(totals, speakers.c.name.label("speaker"))
        .join_from(totals, people, people.c.key == totals.c.key)
        .outerjoin(speakers)
    )


def _totals(chosen: sa.ColumnElement[bool]) -> sa.Subquery:
    first = sa.func.row_number().over(
        partition_by=[voices.c.person_key, AIRING], order_by=voices.c.seconds.desc()
    )
    counted = (
        sa.select(*voices.c["person_key", "recording_key", "seconds"], first.label("airing"))
        .join_from(voices, recordings)
        .where(chosen, voices.c.person_key.is_not(None))
        .subquery()
    )
    return (
        sa.select(
            counted.c.person_key.label("key"),
            sa.func.sum(sa.case((counted.c.airing == 1, counted.c.seconds), else_=0)).label("seconds"),
            sa.func.count(counted.c.recording_key.distinct()).label("recordings"),
        )
        .group_by(counted.c.person_key)
        .subquery()
    )
