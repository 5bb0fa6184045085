"""API keys and the audit log."""

import hashlib
import secrets
import time
from typing import get_args

import sqlalchemy as sa

from voxseek.errors import Conflict, InvalidInput, NotFound
from voxseek.inputs import Paging, Scope, checked_name
from voxseek.results import AuditEntry, AuditPage, Key
from voxseek.services.shared import present
from voxseek.services.shared.core import Service
from voxseek.store import audit
from voxseek.store.paging import page
from voxseek.store.tables import api_keys, speakers
from voxseek.store.tables import audit as audit_table

SCOPES: tuple[Scope, ...] = get_args(Scope)  # Each allows all that those before it do.

_ANY_KEY = sa.select(api_keys.c.name).limit(1)
_VALID_KEY = sa.select(*api_keys.c["name", "scope"]).where(
    api_keys.c.digest == sa.bindparam("digest"), ~api_keys.c.revoked
)


class Access(Service):
    def create_key(self, name: str, *, scope: Scope = "search") -> str:
        """Make a key and return its secret, which cannot be read again."""
        if scope not in SCOPES:
            raise InvalidInput(f"scope must be one of {', '.join(SCOPES)}.")
        name, secret = checked_name(name), f"vox_{secrets.token_urlsafe(32)}"
        with self._open(create=True).database.write() as connection:
            if connection.scalar(sa.select(api_keys.c.name).filter_by(name=name)):
                raise Conflict(f"There is or was a key named {name!r}, which the audit log refers to.")
            key = {"name": name, "digest": _digest(secret), "scope": scope, "created_at": time.time()}
            connection.execute(api_keys.insert(), key)
            audit.record(connection, "create key", f"{name} ({scope})")
        return secret

    def revoke_key(self, name: str) -> None:
        with self._core.database.write() as connection:
            if not connection.execute(
                api_keys.update().filter_by(name=checked_name(name)).values(revoked=True)
            ).rowcount:
                raise NotFound(f"No key is named {name!r}.")
            audit.record(connection, "revoke key", name)

    def api_keys(self) -> list[Key]:
        with self._core.database.read() as connection:
            return [
                Key(
                    name=row.name,
                    scope=row.scope,
                    created_at=present.moment(row.created_at),
                    revoked=row.revoked,
                )
                for row in connection.execute(sa.select(api_keys).order_by(api_keys.c.created_at))
            ]

    def has_keys(self) -> bool:
        """Revoked keys count: revoking the last one must not open the archive to everyone."""
        with self._core.database.read() as connection:
            return self.settings.api_key is not None or connection.scalar(_ANY_KEY) is not None

    def authenticate(self, secret: str) -> tuple[str, Scope] | None:
        """The name and scope of a valid key."""
        if self.settings.api_key and secrets.compare_digest(_digest(secret), _digest(self.settings.api_key)):
            return "--api-key", "admin"
        with self._core.database.read() as connection:
            found = connection.execute(_VALID_KEY, {"digest": _digest(secret)}).first()
        return None if found is None else (found.name, found.scope)

    def audit(self, *, cursor: str | None = None, limit: int = 100) -> AuditPage:
        """Who did what, newest first."""
        paging = Paging.checked(cursor=cursor, limit=limit)
        self._core.read_log.flush()
        query = sa.select(audit_table, speakers.c.name).outerjoin(
            speakers, speakers.c.key == audit_table.c.speaker_key
        )
        with self._core.database.read() as connection:
            rows, cursor = page(connection, query, paging, newest_first=True)
        entries = []
        for row in rows:
            about = "" if row.speaker_key is None else f": {row.name or f'erased speaker #{row.speaker_key}'}"
            entries.append(
                AuditEntry(
                    at=present.moment(row.at), actor=row.actor, action=row.action, subject=row.subject + about
                )
            )
        return AuditPage(entries=entries, next=cursor)


def _digest(secret: str) -> str:
    """Secrets are random and long, so a fast hash is as safe as a slow one."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
