"""Recordings whose audio is indexed in place, and the jobs that an import waits for."""

import os
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from voxseek.store.database import Row, batches
from voxseek.store.recordings import HAS_AUDIO
from voxseek.store.tables import erased_files, jobs, recordings

_FILE = sa.select(
    *recordings.c["key", "name", "path", "digest", "file_size", "file_changed"],
    *recordings.c["offline", "status", "error_code"],
).where(recordings.c.file_size.is_not(None))
_PAGE = 5000


def sharing_prefix(connection: sa.Connection, paths: Sequence[bytes]) -> Iterator[Row]:
    """The recordings whose path starts as all of these do."""
    prefix = os.path.commonprefix(paths)  # noqa: RUF071
    query = _FILE.where(sa.func.substr(recordings.c.path, 1, len(prefix)) == prefix)
    return _paged(connection, query, 0)


def with_keys(connection: sa.Connection, keys: Sequence[int]) -> list[Row]:
    return _rows(connection, _FILE, recordings.c.key, keys)


def with_digests(connection: sa.Connection, digests: Sequence[str], *, up_to: int) -> list[Row]:
    return _rows(connection, _FILE.where(recordings.c.key <= up_to), recordings.c.digest, digests)


def added_after(connection: sa.Connection, key: int) -> Iterator[Row]:
    return _paged(connection, _FILE, key)


def whole(connection: sa.Connection, keys: Sequence[int]) -> list[Row]:
    return _rows(connection, sa.select(recordings), recordings.c.key, keys)


def outcomes(connection: sa.Connection, keys: Sequence[int]) -> list[Row]:
    query = sa.select(*recordings.c["key", "name", "path", "status", "error", "offline", "seconds", "damage"])
    return _rows(connection, query, recordings.c.key, keys)


def set_offline(connection: sa.Connection, keys: Sequence[int], *, offline: bool) -> None:
    for batch in batches(keys):
        connection.execute(recordings.update().where(recordings.c.key.in_(batch)).values(offline=offline))
        if not offline:  # Jobs were put off while the file was away.
            put_off = jobs.c.recording_key.in_(batch) & jobs.c.token.is_(None)
            connection.execute(jobs.update().where(put_off).values(held_until=0))


def erased(connection: sa.Connection, digests: Sequence[str]) -> set[str]:
    return {row.digest for row in _rows(connection, sa.select(erased_files), erased_files.c.digest, digests)}


def forget_erased(connection: sa.Connection, digests: Collection[str]) -> None:
    connection.execute(erased_files.delete().where(erased_files.c.digest.in_(digests)))


def on_other_models(connection: sa.Connection, model_id: str) -> dict[str, int]:
    """Counts of the recordings that have another model's prints, by the state of their audio."""
    audio = sa.case((~HAS_AUDIO, "erased"), (recordings.c.offline, "offline"), else_="in_reach")
    outdated = sa.select(audio.label("audio")).where(recordings.c.model_id != model_id).subquery()
    counts = sa.select(outdated.c.audio, sa.func.count()).group_by(outdated.c.audio)
    return dict(connection.execute(counts).all())


def _rows(
    connection: sa.Connection,
    query: sa.Select[*tuple[Any, ...]],
    column: sa.Column[Any],
    among: Sequence[Any],
) -> list[Row]:
    return [row for batch in batches(among) for row in connection.execute(query.where(column.in_(batch)))]


def _paged(connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], last: int) -> Iterator[Row]:
    key = recordings.c.key
    while page := connection.execute(query.where(key > last).order_by(key).limit(_PAGE)).all():
        yield from page
        last = page[-1].key
