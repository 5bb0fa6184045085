"""Pages of a table in key order. Keys rise in commit order, so a cursor misses nothing."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from voxseek.inputs import Paging
from voxseek.store.database import Row, batches

_WALKED_ROWS = 5000


def page(
    connection: sa.Connection, query: sa.Select[Any], paging: Paging, *, newest_first: bool = False
) -> tuple[list[Row], str | None]:
    """The rows after the cursor, and the next cursor if there are more."""
    key = query.selected_columns["key"]
    if paging.cursor:
        query = query.where(key < int(paging.cursor) if newest_first else key > int(paging.cursor))
    rows = connection.execute(
        query.order_by(key.desc() if newest_first else key).limit(paging.limit + 1)
    ).all()
    return list(rows[: paging.limit]), str(rows[-2].key) if len(rows) > paging.limit else None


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
    return [row for batch in batches(values) for row in connection.execute(query.where(column.in_(batch)))]
