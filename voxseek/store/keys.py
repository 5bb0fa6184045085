"""API keys. Only their digests are stored."""

import time

import sqlalchemy as sa

from voxseek.errors import Conflict, NotFound
from voxseek.store.database import Row
from voxseek.store.tables import api_keys

_ANY_KEY = sa.select(api_keys.c.name).limit(1)
_VALID_KEY = sa.select(*api_keys.c["name", "scope"]).where(
    api_keys.c.digest == sa.bindparam("digest"), ~api_keys.c.revoked, ~api_keys.c.suspended
)


def add(connection: sa.Connection, name: str, digest: str, scope: str) -> None:
    if connection.scalar(sa.select(api_keys.c.name).filter_by(name=name)):
        raise Conflict(f"There is or was a key named {name!r}, which the audit log refers to.")
    connection.execute(
        api_keys.insert().values(name=name, digest=digest, scope=scope, created_at=time.time())
    )


def revoke(connection: sa.Connection, name: str) -> None:
    if not connection.execute(
        api_keys.update().filter_by(name=name).values(revoked=True, suspended=False)
    ).rowcount:
        raise NotFound(f"No key is named {name!r}.")


def suspend_all(connection: sa.Connection) -> None:
    connection.execute(api_keys.update().values(suspended=~api_keys.c.revoked))


def resume(connection: sa.Connection, name: str) -> None:
    unrevoked = api_keys.update().filter_by(name=name, revoked=False)
    if not connection.execute(unrevoked.values(suspended=False)).rowcount:
        raise NotFound(f"No key is named {name!r}, or it was revoked, which is for good.")


def listed(connection: sa.Connection) -> list[Row]:
    return list(connection.execute(sa.select(api_keys).order_by(api_keys.c.created_at)))


def exist(connection: sa.Connection) -> bool:
    return connection.scalar(_ANY_KEY) is not None


def valid(connection: sa.Connection, digest: str) -> Row | None:
    return connection.execute(_VALID_KEY, {"digest": digest}).first()
