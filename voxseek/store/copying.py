"""Copying a whole archive from one database to another, for backups."""

from collections.abc import Mapping

import sqlalchemy as sa

from voxseek.store import schema, tables
from voxseek.store.database import Database, Row


def uploads(connection: sa.Connection) -> list[Row]:
    """The key and file name of every recording that has uploaded audio."""
    columns = tables.recordings.c
    return list(connection.execute(sa.select(columns.key, columns.stored).where(columns.stored.is_not(None))))


def move_uploads(connection: sa.Connection, names: Mapping[int, str]) -> None:
    """Give these recordings' uploads another file name or URL."""
    for key, name in names.items():
        connection.execute(tables.recordings.update().filter_by(key=key).values(stored=name))


def migrated(url: sa.URL) -> Database:
    database = Database(url)
    schema.migrate(database)
    return database


def copy_tables(source: sa.Connection, target: sa.Connection) -> None:
    for table in tables.metadata.sorted_tables:
        # Paging by primary key keeps memory flat without a server-side cursor.
        key = list(table.primary_key)
        query = sa.select(table).order_by(*key).limit(1 if table is tables.model_files else 500)
        rows = source.execute(query).mappings().all()
        while rows:
            target.execute(table.insert(), list(map(dict, rows)))
            after = sa.tuple_(*key) > tuple(rows[-1][column.name] for column in key)
            rows = source.execute(query.where(after)).mappings().all()
