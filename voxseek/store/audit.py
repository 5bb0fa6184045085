"""The audit log: who searched, enrolled, exported or erased, and when."""

import os
import threading
import time
from collections import deque
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

import sqlalchemy as sa

from voxseek.errors import Unavailable
from voxseek.inputs import Paging
from voxseek.store import state
from voxseek.store.database import Database, Row
from voxseek.store.paging import page
from voxseek.store.tables import audit, speakers

_USER = os.environ.get("USER") or os.environ.get("USERNAME") or "user"
actor: ContextVar[str] = ContextVar("actor", default=f"local:{_USER}")

_FLUSH_SECONDS = 0.25
_BACKLOG = 100_000


def record(connection: sa.Connection, action: str, *subjects: str, speaker_key: int | None = None) -> None:
    """Log a change in the transaction that makes it."""
    _insert(connection, [_entry(action, subject, speaker_key) for subject in subjects])


def latest(connection: sa.Connection, paging: Paging) -> tuple[list[Row], str | None]:
    query = sa.select(audit, speakers.c.name).outerjoin(speakers, speakers.c.key == audit.c.speaker_key)
    return page(connection, query, paging, newest_first=True)


class ReadLog:
    """Logs reads a moment later and in batches, so that a search never waits for the write lock."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._entries: deque[dict[str, Any]] = deque()
        self._flushing = threading.Lock()
        self._scheduled = threading.Lock()

    def record(self, action: str, subject: str, *, speaker_key: int | None = None) -> None:
        if len(self._entries) >= _BACKLOG:
            self.flush()  # Raises while the log cannot be written: no read goes unrecorded.
        self._entries.append(_entry(action, subject, speaker_key))
        if self._scheduled.acquire(blocking=False):
            threading.Timer(_FLUSH_SECONDS, self._flush_later).start()

    def flush(self) -> None:
        with self._flushing:
            if entries := list(self._entries.copy()):
                with self._database.write() as connection:
                    _insert(connection, entries)
                for _ in entries:
                    self._entries.popleft()

    def _flush_later(self) -> None:
        self._scheduled.release()
        with suppress(Unavailable):  # The entries stay for the next flush.
            self.flush()


def _entry(action: str, subject: str, speaker_key: int | None) -> dict[str, Any]:
    return {
        "at": time.time(),
        "actor": actor.get(),
        "action": action,
        "subject": subject,
        "speaker_key": speaker_key,
    }


def _insert(connection: sa.Connection, entries: list[dict[str, Any]]) -> None:
    if entries:
        keys = state.new_keys(connection, len(entries))
        connection.execute(
            audit.insert(), [entry | {"key": key} for key, entry in zip(keys, entries, strict=True)]
        )
