"""The indexes that list recordings by part of a name, or by date, in order of key. The migration makes them.

Names have a trigram index: FTS5 on SQLite, and GIN on PostgreSQL. Dates are indexed by block of keys, so a
page reads only the blocks that it needs, however wide the range is.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from voxseek.store.tables import recordings

_BLOCK_KEYS = 8192  # The index is on this very expression.
_BLOCK = recordings.c.key.op("/")(sa.literal_column(str(_BLOCK_KEYS)))
_GROWTH = 8
_NAMES = sa.table("name_search", sa.column("rowid", sa.Integer), sa.column("name_search"))
_OTHER_COLUMNS = [column for column in recordings.c if column.name != "key"]


def trigrams(folded: str) -> list[str]:
    return sorted({folded[at : at + 3] for at in range(len(folded) - 2)})


def with_trigrams(connection: sa.Connection, wanted: Sequence[str]) -> sa.Select[Any]:
    """The recordings whose name has all of these, with a `key` that is quick to order by."""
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
    connection: sa.Connection, dated: Sequence[sa.ColumnElement[bool]], start: int, *, newest_first: bool
) -> Iterator[sa.ColumnElement[bool]]:
    """Conditions that together find the `dated` recordings from a key on, in ever more blocks each."""
    own = start // _BLOCK_KEYS
    first, last = (
        (0, own)
        if newest_first
        else (own, sa.select(sa.func.max(recordings.c.key)).scalar_subquery().op("/")(_BLOCK_KEYS))
    )
    every = sa.select(sa.cast(first, sa.BigInteger).label("number")).cte("blocks", recursive=True)
    every = every.union_all(sa.select(every.c.number + 1).where(every.c.number < last))
    probe = sa.select(recordings.c.recorded_at).where(every.c.number == _BLOCK, *dated)
    probe = probe.order_by(recordings.c.recorded_at).limit(1)
    holding = sa.select(every.c.number).where(probe.scalar_subquery().is_not(None))
    blocks, count = sorted(connection.scalars(holding), reverse=newest_first), 1
    while blocks:
        keys = sa.select(recordings.c.key).where(_BLOCK.in_(blocks[:count]), *dated)
        yield recordings.c.key.in_(keys)
        blocks, count = blocks[count:], count * _GROWTH


def rebuild_fts5(connection: sa.Connection) -> None:
    """FTS5 keeps the trigrams of deleted names, beside a note that they are deleted."""
    connection.exec_driver_sql("INSERT INTO name_search (name_search) VALUES ('rebuild')")
