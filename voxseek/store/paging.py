"""Pages of a table in key order. Keys rise in commit order, so a cursor misses nothing."""

from typing import Any

import sqlalchemy as sa

from voxseek.inputs import Paging
from voxseek.store.database import Row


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
