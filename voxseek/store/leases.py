"""Leases on recurring work that one process at a time does for the whole archive."""

from typing import Any

import sqlalchemy as sa

from voxseek.store.database import NOW, Row
from voxseek.store.state import new_id
from voxseek.store.tables import leases

WEBHOOK = "webhook"  # An archive has a webhook while it has this lease.
AUTO_INDEX = "auto-index "  # and a digest of the path

_ALL = sa.select(leases, (NOW - leases.c.held_until).label("overdue"))
_NAMED = leases.c.name == sa.bindparam("lease")
_FIND = _ALL.where(_NAMED)
_LATER = NOW + sa.bindparam("seconds", type_=sa.Double)
_TAKE = (
    leases.update()
    .where(_NAMED, leases.c.held_until <= NOW)
    .values(token=sa.bindparam("holder"), held_until=_LATER)
)
_RENEW = leases.update().where(_NAMED, leases.c.token == sa.bindparam("holder")).values(held_until=_LATER)
_RELEASE = _RENEW.values(token=None, outcome=sa.bindparam("result"))


def find(connection: sa.Connection, name: str) -> Row | None:
    """`overdue` is the seconds for which it has been free to take, and negative until then."""
    return connection.execute(_FIND, {"lease": name}).first()


def starting_with(connection: sa.Connection, prefix: str) -> list[Row]:
    return list(connection.execute(_ALL.where(leases.c.name.startswith(prefix)).order_by(leases.c.name)))


def add(connection: sa.Connection, name: str, outcome: dict[str, Any]) -> None:
    if find(connection, name) is None:
        connection.execute(leases.insert().values(name=name, held_until=NOW, outcome=outcome))


def remove(connection: sa.Connection, name: str) -> None:
    connection.execute(leases.delete().filter_by(name=name))


def take(connection: sa.Connection, name: str, seconds: float) -> str | None:
    """The holder's token, or None if it is held or not yet due."""
    token = new_id()
    taken = connection.execute(_TAKE, {"lease": name, "holder": token, "seconds": seconds}).rowcount
    return token if taken else None


def renew(connection: sa.Connection, name: str, token: str, seconds: float) -> None:
    connection.execute(_RENEW, {"lease": name, "holder": token, "seconds": seconds})


def release(connection: sa.Connection, name: str, token: str, outcome: dict[str, Any], delay: float) -> None:
    connection.execute(_RELEASE, {"lease": name, "holder": token, "seconds": delay, "result": outcome})


def end_delay(connection: sa.Connection, name: str) -> None:
    connection.execute(leases.update().filter_by(name=name, token=None).values(held_until=NOW))


def release_all(connection: sa.Connection) -> None:
    connection.execute(leases.update().values(token=None, held_until=NOW))
