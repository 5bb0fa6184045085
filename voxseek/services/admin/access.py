"""API keys and the audit log."""

import hashlib
import secrets
from typing import get_args

from voxseek.errors import InvalidInput
from voxseek.inputs import Paging, Scope, checked_name
from voxseek.results import AuditEntry, AuditPage, Key
from voxseek.services.shared import present
from voxseek.services.shared.core import Service
from voxseek.store import audit, keys

SCOPES: tuple[Scope, ...] = get_args(Scope)  # Each allows all that those before it do.


class Access(Service):
    def create_key(self, name: str, *, scope: Scope = "search") -> str:
        if scope not in SCOPES:
            raise InvalidInput(f"scope must be one of {', '.join(SCOPES)}.")
        name, secret = checked_name(name), f"vox_{secrets.token_urlsafe(32)}"
        with self._opener.open(create=True).database.write() as connection:
            keys.add(connection, name, _digest(secret), scope)
            audit.record(connection, "create key", f"{name} ({scope})")
        return secret

    def revoke_key(self, name: str) -> None:
        with self._core.database.write() as connection:
            keys.revoke(connection, checked_name(name))
            audit.record(connection, "revoke key", name)

    def resume_key(self, name: str) -> None:
        with self._core.database.write() as connection:
            keys.resume(connection, checked_name(name))
            audit.record(connection, "resume key", name)

    def api_keys(self) -> list[Key]:
        with self._core.database.read() as connection:
            return [
                Key(
                    name=row.name,
                    scope=row.scope,
                    created_at=present.moment(row.created_at),
                    revoked=row.revoked,
                    suspended=row.suspended,
                )
                for row in keys.listed(connection)
            ]

    def has_keys(self) -> bool:
        """Revoked and suspended keys count: revoking the last one must not open the archive to everyone."""
        with self._core.database.read() as connection:
            return self.settings.api_key is not None or keys.exist(connection)

    def authenticate(self, secret: str) -> tuple[str, Scope] | None:
        """The name and scope of a valid key."""
        if self.settings.api_key and secrets.compare_digest(_digest(secret), _digest(self.settings.api_key)):
            return "--api-key", "admin"
        with self._core.database.read() as connection:
            found = keys.valid(connection, _digest(secret))
        return None if found is None else (found.name, found.scope)

    def audit(self, *, cursor: str | None = None, limit: int = 100) -> AuditPage:
        paging = Paging.checked(cursor=cursor, limit=limit)
        self._core.read_log.flush()
        with self._core.database.read() as connection:
            rows, cursor = audit.latest(connection, paging)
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
