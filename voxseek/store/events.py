"""The webhook's transactional outbox: an event is written with its change, and deleted once delivered.

Writers take turns, so keys rise in commit order and the lowest is always the next to send.
"""

from collections.abc import Container
from typing import Any

import sqlalchemy as sa

from voxseek.store import jobs, leases, recordings, state
from voxseek.store.database import NOW, Row
from voxseek.store.paging import every_row
from voxseek.store.tables import events

_ADD = events.insert().values(at=NOW)
_OLDEST = sa.select(events, (NOW - events.c.at).label("age")).order_by(events.c.key).limit(1)
_REMOVE = events.delete().where(events.c.id == sa.bindparam("wanted"))


def add_for_recording(connection: sa.Connection, kind: str, key: int) -> None:
    """Call it last in the transaction: the event gives the recording's state as it is now."""
    if (
        leases.find(connection, leases.WEBHOOK)
        and not (recording := recordings.by_key(connection, key)).is_sample
    ):
        data = {
            "recording_id": recording.id,
            "status": recording.status,
            "refining": bool(jobs.refining(connection, [key])),
            "error_code": recording.error_code,
        }
        _add(connection, f"recording.{kind}", data, recording_key=key)


def add_for_alert(connection: sa.Connection, key: int, speaker_key: int, voice: Row) -> None:
    if leases.find(connection, leases.WEBHOOK):
        data = {
            "alert_id": str(key),
            "speaker_id": str(speaker_key),
            "recording_id": recordings.by_key(connection, voice.recording_key).id,
            "voice_id": voice.id,
        }
        _add(connection, "alert.raised", data, recording_key=voice.recording_key, alert_key=key)


def note_refining(connection: sa.Connection, recording_keys: Container[int]) -> None:
    """These recordings get a second pass after all, so events that still wait must not call them settled."""
    for event in every_row(connection, sa.select(events).filter_by(type="recording.ready")):
        if event.recording_key in recording_keys and not event.data["refining"]:
            waiting = events.update().filter_by(key=event.key)
            connection.execute(waiting.values(data=event.data | {"refining": True}))


def oldest(connection: sa.Connection) -> Row | None:
    return connection.execute(_OLDEST).first()


def count(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(events)).scalar_one()


def remove(connection: sa.Connection, event_id: str) -> None:
    connection.execute(_REMOVE, {"wanted": event_id})


def remove_all(connection: sa.Connection) -> int:
    return connection.execute(events.delete()).rowcount


def _add(connection: sa.Connection, kind: str, data: dict[str, Any], **owners: int) -> None:
    # The id is random, since a restored backup uses keys again, and receivers drop ids that they know.
    identity = {"key": state.new_key(connection), "id": f"msg_{state.new_id()}"}
    connection.execute(_ADD, {**identity, "type": kind, "data": data, **owners})
