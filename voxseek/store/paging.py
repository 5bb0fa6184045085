"""Pages of a table in key order. Keys rise in commit order, so a cursor misses nothing."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from voxseek.inputs import Paging
from voxseek.store.database import Row, batches

_WALKED_ROWS = 5000


def page(
    connection: sa.Connection, query: sa.Select[Any], paging: Paging, *, newest_first: bool = False
) -> tuple[list[Row], str | None]:
    """The rows after the cursor, and the next cursor if there are more."""
    return page_of_parts(connection, [query], paging, newest_first=newest_first)


def page_of_parts(
    connection: sa.Connection, parts: Iterable[sa.Select[Any]], paging: Paging, *, newest_first: bool
) -> tuple[list[Row], str | None]:
    """A page from queries whose keys follow each other. Only as many are run as fill it."""
    rows: list[Row] = []
    for part in parts:
        query = in_order(part, int(paging.cursor) if paging.cursor else None, newest_first=newest_first)
        rows += connection.execute(query.limit(paging.limit + 1 - len(rows)))
        if len(rows) > paging.limit:
            return rows[:-1], str(rows[-2].key)
    return rows, None


def in_order(query: sa.Select[Any], after: int | None, *, newest_first: bool) -> sa.Select[Any]:
    key = query.selected_columns["key"]
    if after is not None:
        query = query.where(key < after if newest_first else key > after)
    return query.order_by(key.desc() if newest_first else key)


def every_row(connection: sa.Connection, query: sa.Select[*tuple[Any, ...]]) -> Iterator[Row]:
    key, last = query.selected_columns["key"], 0
    while rows := connection.execute(query.where(key > last).order_by(key).limit(_WALKED_ROWS)).all():
        yield from rows
        last = rows[-1].key


def rows_among(
    connection: sa.Connection,
    query: sa.Select[*tuple[Any, ...]],
    column: sa.ColumnElement[Any],
    values: Sequence[Any],
) -> list[Row]:
    among = _among(query, column)
    return [row for batch in batches(values) for row in connection.execute(among, {"among": batch}).all()]


@lru_cache(maxsize=64)
def _among(query: sa.Select[*tuple[Any, ...]], column: sa.ColumnElement[Any]) -> sa.Select[*tuple[Any, ...]]:
    """For a few values, building the statement costs more than running it."""
    return query.where(column.in_(sa.bindparam("among", expanding=True)))
