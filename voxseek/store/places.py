"""The places of recordings: the paths at which their sound was found, and what was erased from such paths."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from voxseek.common.digests import SOUND
from voxseek.store import state
from voxseek.store.database import Row, batches
from voxseek.store.paging import every_row, rows_among
from voxseek.store.tables import earlier_sounds, erased_files, places, recordings

FileState = tuple[bytes, int, int]  # path, size and modification time

_OF_RECORDINGS = (
    sa.select(places)
    .where(places.c.recording_key.in_(sa.bindparam("keys", expanding=True)))
    .order_by(places.c.key)
)


def starts_like(column: sa.Column[bytes], paths: Sequence[bytes]) -> sa.ColumnElement[bool]:
    prefix = os.path.commonprefix(paths)  # noqa: RUF071
    return sa.func.substr(column, 1, len(prefix)) == prefix


def sharing_prefix(connection: sa.Connection, paths: Sequence[bytes]) -> Iterator[Row]:
    """The places whose path starts as all of these do, each with the state of its recording."""
    query = sa.select(places, recordings.c.offline).join_from(places, recordings)
    return every_row(connection, query.where(starts_like(places.c.path, paths)))


def at(connection: sa.Connection, paths: Sequence[bytes]) -> dict[bytes, Row]:
    return {row.path: row for row in rows_among(connection, sa.select(places), places.c.path, paths)}


def of_recordings(connection: sa.Connection, keys: Sequence[int]) -> list[Row]:
    """Oldest first."""
    return [row for batch in batches(keys) for row in connection.execute(_OF_RECORDINGS, {"keys": batch})]


def first(connection: sa.Connection, recording_key: int) -> Row | None:
    """The oldest place in reach, or else the one where the sound turned up last."""
    age = sa.case((places.c.missing, -places.c.key), else_=places.c.key)
    query = sa.select(places).filter_by(recording_key=recording_key).order_by(places.c.missing, age)
    return connection.execute(query.limit(1)).first()


def add(connection: sa.Connection, owners: Mapping[Any, int]) -> None:
    """Store the key of the recording that each `FileState` holds."""
    keys = state.new_keys(connection, len(owners))
    rows = [
        {"key": key, "recording_key": owner, "path": path, "size": size, "changed": changed}
        for key, ((path, size, changed), owner) in zip(keys, owners.items(), strict=True)
    ]
    connection.execute(places.insert(), rows)


def update(connection: sa.Connection, keys: Sequence[int], **values: Any) -> None:
    for batch in batches(keys):
        connection.execute(places.update().where(places.c.key.in_(batch)).values(values))


def remove(connection: sa.Connection, keys: Sequence[int]) -> None:
    for batch in batches(keys):
        connection.execute(places.delete().where(places.c.key.in_(batch)))


def state_digest(file: FileState) -> str:
    """Knows an unchanged file again without opening it, and without keeping its name."""
    path, size, changed = file
    return hashlib.sha256(b"file:%d:%d:%s" % (size, changed, path)).hexdigest()


def erased(connection: sa.Connection, digests: Sequence[str]) -> set[str]:
    """Those of these digests, of sounds or of states, that are marked as erased."""
    query = sa.select(erased_files.c.digest)
    return {row.digest for row in rows_among(connection, query, erased_files.c.digest, digests)}


def mark_erased(connection: sa.Connection, files: Iterable[tuple[FileState | None, str]]) -> None:
    """Mark sounds, each with a file that holds it if there is one."""
    sounds = {digest: sound for file, sound in files for digest in (sound, file and state_digest(file))}
    new = sounds.keys() - erased(connection, list(filter(None, sounds))) - {None}
    if new:
        connection.execute(erased_files.insert(), [{"digest": one, "sound": sounds[one]} for one in new])


def mark_recordings_erased(connection: sa.Connection, keys: Sequence[int]) -> None:
    """Keep an import from bringing these back, as they are or as they were. A mere upload leaves no mark."""
    in_place = recordings.c.key.in_(keys) & (recordings.c.path.is_not(None) | recordings.c.offline)
    now = sa.select(recordings.c.digest, places).outerjoin_from(recordings, places).where(in_place)
    before = sa.select(earlier_sounds.c.digest).where(earlier_sounds.c.recording_key.in_(keys))
    # A file of format 1 is left for the next run to open, which then marks its sound.
    held = [
        ((row.path, row.size, row.changed) if row.path and row.digest.startswith(SOUND) else None, row.digest)
        for row in connection.execute(now)
    ]
    mark_erased(connection, [*held, *((None, digest) for digest in connection.scalars(before))])


def unmark_erased(connection: sa.Connection, sounds: Sequence[str]) -> None:
    marks = erased_files.c
    connection.execute(erased_files.delete().where(marks.digest.in_(sounds) | marks.sound.in_(sounds)))
