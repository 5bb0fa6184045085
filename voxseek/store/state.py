"""The archive's one row of counters, and its models."""

import secrets
from typing import Any

import sqlalchemy as sa

from voxseek.store.database import Row
from voxseek.store.tables import archive, model_files, models, revisions

_STATE = sa.select(archive)
_IN_USE = (
    sa.select(archive, models.c.id.label("model"), models.c.voices, models.c.recipe)
    .add_columns(sa.func.coalesce(revisions.c.token, 0).label("token"))
    .select_from(archive)
    .outerjoin(revisions, revisions.c.number == archive.c.revision)
    .join(models, (models.c.voices > 0) | (models.c.id == archive.c.model_id))
    .order_by(models.c.id != archive.c.model_id, models.c.id)
)
_TOKEN = sa.select(revisions.c.token).where(revisions.c.number == sa.bindparam("revision"))
_ADD_REVISION = revisions.insert()
_ADVANCE = {
    column.name: archive.update().values({column: column + sa.bindparam("by")}).returning(column)
    for column in archive.c
    if isinstance(column.type, (sa.BigInteger, sa.Double))
}


def find(connection: sa.Connection) -> Row | None:
    """None in a database that has the tables but no archive yet."""
    return connection.execute(_STATE).first()


def read(connection: sa.Connection) -> Row:
    return connection.execute(_STATE).one()


def models_in_use(connection: sa.Connection) -> list[Row]:
    """The state once for each model that has prints, and first for the active one."""
    return list(connection.execute(_IN_USE))


def change(connection: sa.Connection, **values: Any) -> None:
    connection.execute(archive.update().values(values))


def advance(connection: sa.Connection, counter: str, by: float = 1) -> int:
    return int(connection.execute(_ADVANCE[counter], {"by": by}).scalar_one())


def new_revision(connection: sa.Connection) -> int:
    number = advance(connection, "revision")
    connection.execute(_ADD_REVISION, {"number": number, "token": secrets.randbits(63)})
    return number


def speakers_changed(connection: sa.Connection) -> None:
    """Random, since a database put back from a copy would reach the same count with other speakers."""
    change(connection, speakers_revision=secrets.randbits(63))


def token_of(connection: sa.Connection, revision: int) -> int | None:
    """None for a revision that this database has not had."""
    return connection.execute(_TOKEN, {"revision": revision}).scalar()


def replace_caches(connection: sa.Connection, cache_id: str) -> None:
    """Have every process and shard give up the caches of this id, unless another has seen to it."""
    connection.execute(archive.update().filter_by(cache_id=cache_id).values(cache_id=new_id()))


def new_keys(connection: sa.Connection, count: int) -> range:
    last = advance(connection, "last_key", count)
    return range(last - count + 1, last + 1)


def new_key(connection: sa.Connection) -> int:
    return advance(connection, "last_key")


def new_id() -> str:
    return secrets.token_hex(10)


def activate_model(connection: sa.Connection, model_id: str, recipe: str, content: bytes) -> None:
    """Make it the model of new prints. The first one founds the archive."""
    if not connection.scalar(sa.select(models.c.id).where(models.c.id == model_id)):
        connection.execute(models.insert().values(id=model_id, recipe=recipe))
        connection.execute(model_files.insert().values(id=model_id, content=content))
    if not connection.execute(archive.update().values(model_id=model_id)).rowcount:
        connection.execute(archive.insert().values(key=1, cache_id=new_id(), model_id=model_id))


def model_content(connection: sa.Connection, model_id: str) -> bytes:
    return bytes(connection.execute(sa.select(model_files.c.content).filter_by(id=model_id)).scalar_one())
