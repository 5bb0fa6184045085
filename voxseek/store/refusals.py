"""Files that did not become recordings. Those that users have not dismissed, and that matter, are listed."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from voxseek.inputs import Paging
from voxseek.store import state
from voxseek.store.database import Row, batches
from voxseek.store.paging import every_row, page
from voxseek.store.places import starts_like
from voxseek.store.tables import refusals

MOST_LISTED = 10_000

_LISTED = refusals.c.listed == sa.true()
_UPLOAD = refusals.c.path.is_(None)


def listed(connection: sa.Connection, paging: Paging) -> tuple[list[Row], str | None]:
    return page(connection, sa.select(refusals).where(_LISTED), paging, newest_first=True)


def count_listed(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).where(_LISTED)).scalar_one()


def sharing_prefix(connection: sa.Connection, paths: Sequence[bytes]) -> Iterator[Row]:
    return every_row(connection, sa.select(refusals).where(starts_like(refusals.c.path, paths)))


def add(connection: sa.Connection, new: Sequence[dict[str, Any]]) -> None:
    """Store refusals, each given as the same set of columns. The oldest leave a list that is full."""
    keys = state.new_keys(connection, len(new))
    rows = [row | {"key": key, "at": time.time()} for key, row in zip(keys, new, strict=True)]
    connection.execute(refusals.insert(), rows)
    newest = sa.select(refusals.c.key).where(_LISTED).order_by(refusals.c.key.desc())
    if last := connection.scalar(newest.offset(MOST_LISTED).limit(1)):
        _unlist(connection, refusals.c.key <= last)


def dismiss(connection: sa.Connection, key: int | None) -> int:
    return _unlist(connection, sa.true() if key is None else refusals.c.key == key)


def remove_files(connection: sa.Connection, paths: Sequence[bytes]) -> None:
    for batch in batches(paths):
        connection.execute(refusals.delete().where(refusals.c.path.in_(batch)))


def remove_upload(connection: sa.Connection, name: str) -> None:
    connection.execute(refusals.delete().where(_LISTED, _UPLOAD, refusals.c.name == name))


def _unlist(connection: sa.Connection, chosen: sa.ColumnElement[bool]) -> int:
    """The row of a file stays while the file does, so that the next run neither opens nor lists it."""
    uploads = connection.execute(refusals.delete().where(_LISTED, chosen, _UPLOAD))
    files = connection.execute(refusals.update().where(_LISTED, chosen).values(listed=False))
    return uploads.rowcount + files.rowcount
