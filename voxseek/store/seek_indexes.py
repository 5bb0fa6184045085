"""The seek indexes of objects, by the digest of a file's state or the name of an upload."""

from typing import Any

import sqlalchemy as sa

from voxseek.store.tables import seek_indexes


def put(connection: sa.Connection, recording_key: int, file: str, content: dict[str, Any]) -> None:
    if content and find(connection, recording_key, file) is None:
        connection.execute(
            seek_indexes.insert().values(recording_key=recording_key, file=file, content=content)
        )


def find(connection: sa.Connection, recording_key: int, file: str) -> dict[str, Any] | None:
    query = sa.select(seek_indexes.c.content).filter_by(recording_key=recording_key, file=file)
    content: dict[str, Any] | None = connection.scalar(query)
    return content
