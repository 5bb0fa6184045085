"""The indexes that list recordings by part of a name, or by date, in order of key. The migration makes them.

Names have a trigram index: FTS5 on SQLite, and GIN on PostgreSQL. Dates are indexed by block of keys, so a
page reads only the blocks that it needs, however wide the range is.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from math import inf
from typing import Any

import sqlalchemy as sa

from voxseek.inputs import Filter
from voxseek.store.tables import recordings

_BLOCK_KEYS = 8192  # The index is on these very expressions.
_BLOCK = recordings.c.key.op("/")(sa.literal_column(str(_BLOCK_KEYS)))
# The + 0 keeps the planner off the plain index of dates, which reads a whole range for each page.
_DATE = recordings.c.recorded_at + sa.literal_column("0")
_GROWTH = 8
_NAMES = sa.table("name_search", sa.column("rowid", sa.Integer), sa.column("name_search"))
_OTHER_COLUMNS = [column for column in recordings.c if column.name != "key"]
_LAST_KEY = sa.select(sa.func.max(recordings.c.key)).correlate(None).scalar_subquery()
_SAMPLE = 32  # names


def _numbers(first: int | sa.ColumnElement[int], last: int | sa.ColumnElement[int]) -> sa.CTE:
    every = sa.select(sa.cast(first, sa.BigInteger).label("number")).cte("numbers", recursive=True)
    return every.union_all(sa.select(every.c.number + 1).where(every.c.number < last))


@cache
def _evenly_spaced_names() -> sa.Select[Any]:
    every = _numbers(1, _SAMPLE)
    name = sa.select(recordings.c.folded_name).where(
        recordings.c.key >= _LAST_KEY * every.c.number // _SAMPLE
    )
    return sa.select(name.order_by(recordings.c.key).limit(1).scalar_subquery()).select_from(every)


@cache
def _blocks_holding(downwards: bool) -> sa.Select[Any]:
    own = sa.bindparam("block", type_=sa.BigInteger)
    every = _numbers(0, own) if downwards else _numbers(own, _LAST_KEY // _BLOCK_KEYS)
    # Without the + 0, SQLite takes the two sides for different types, and passes the index over.
    probe = sa.select(recordings.c.key).where(every.c.number + 0 == _BLOCK)
    probe = probe.where(sa.bindparam("after") <= _DATE, sa.bindparam("before") > _DATE).order_by(_DATE)
    return sa.select(every.c.number).where(probe.limit(1).scalar_subquery().is_not(None))


def trigrams(folded: str) -> list[str]:
    return sorted({folded[at : at + 3] for at in range(len(folded) - 2)})


def with_trigrams(connection: sa.Connection, wanted: Sequence[str]) -> sa.Select[Any]:
    """The recordings whose name has the rarer of these, with a `key` that is quick to order by.

    A trigram that most names have, as of ".wav", takes long to look up and rules out little.
    """
    sample = [name or "" for name in connection.scalars(_evenly_spaced_names())]
    counts = {one: sum(one in name for name in sample) for one in wanted}
    wanted = [one for one in wanted if counts[one] <= max(_SAMPLE // 4, min(counts.values()))]
    if connection.dialect.name == "sqlite":
        quoted = " ".join('"{}"'.format(one.replace('"', '""')) for one in wanted)
        found = sa.select(_NAMES.c.rowid.label("key"), *_OTHER_COLUMNS)
        found = found.join_from(_NAMES, recordings, recordings.c.key == _NAMES.c.rowid)
        return found.where(_NAMES.c.name_search.op("MATCH")(quoted))
    # Without the + 0, the planner may walk the keys, and work out the trigrams of every name.
    held = (
        sa.func.name_trigrams(recordings.c.folded_name)
        .collate("C")
        .op("@>")(sa.literal(wanted, sa.ARRAY(sa.Text)))
    )
    return sa.select((recordings.c.key + 0).label("key"), *_OTHER_COLUMNS).where(held)


def blocks_dated(
    connection: sa.Connection, wanted: Filter, start: int, *, newest_first: bool
) -> Iterator[sa.ColumnElement[bool]]:
    """Conditions that together find the recordings in a range of dates from a key on, in ever more blocks.

    Call it in a transaction.
    """
    if connection.dialect.name == "postgresql":  # Starting them takes longer than reading the blocks.
        connection.exec_driver_sql("SET LOCAL max_parallel_workers_per_gather = 0")
    bounds = {
        "after": wanted.after.timestamp() if wanted.after else -inf,
        "before": wanted.before.timestamp() if wanted.before else inf,
    }
    holding = connection.scalars(_blocks_holding(newest_first), bounds | {"block": start // _BLOCK_KEYS})
    blocks, count = sorted(holding, reverse=newest_first), 1
    dated = (bounds["after"] <= _DATE, bounds["before"] > _DATE)
    while blocks:
        keys = sa.select(recordings.c.key).where(_BLOCK.in_(blocks[:count]), *dated)
        yield recordings.c.key.in_(keys)
        blocks, count = blocks[count:], count * _GROWTH


def rebuild_fts5(connection: sa.Connection) -> None:
    """FTS5 keeps the trigrams of deleted names, beside a note that they are deleted."""
    connection.exec_driver_sql("INSERT INTO name_search (name_search) VALUES ('rebuild')")
