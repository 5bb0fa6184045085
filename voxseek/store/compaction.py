"""Rewriting the database without its unused space, where copies of deleted rows linger.

SQLite's `secure_delete` misses those that it left when it moved a row between pages. PostgreSQL overwrites
nothing, and samples values for its planner.
"""

import shutil
import time

import sqlalchemy as sa

from voxseek.errors import Unavailable
from voxseek.store import listing_indexes, tables, transcripts
from voxseek.store.database import Database

# These hold nothing that an erasure removes.
_SPARED = {"archive", "models", "model_files", "slots", "revisions", "api_keys", "audit", "erased_files"}
_TABLES = [table for table in tables.metadata.sorted_tables if table.name not in _SPARED]

_POLLS, _POLL_SECONDS = 50, 0.1
_NEXT_TRANSACTION = sa.text("SELECT txid_snapshot_xmax(txid_current_snapshot())")
_OLDER_SNAPSHOT = sa.text(
    """
    SELECT txid_snapshot_xmin(txid_current_snapshot()) < :transaction OR EXISTS (
        SELECT FROM (
            SELECT backend_xmin FROM pg_stat_activity WHERE datname = current_database() OR datname IS NULL
            UNION ALL SELECT xmin FROM pg_replication_slots
        ) AS held (oldest)
        WHERE age(oldest) > age(CAST(CAST(:transaction % 4294967296 AS text) AS xid))
    )
    """
).bindparams(sa.bindparam("transaction", type_=sa.BigInteger))


def size(database: Database) -> int:
    if database.file:
        return database.file.stat().st_size
    with database.read() as connection:
        return int(connection.exec_driver_sql("SELECT pg_database_size(current_database())").scalar_one())


def compact(database: Database) -> None:
    """Leave nothing of the rows deleted so far, but in the WAL. Raises Unavailable if it cannot."""
    if database.file is None:
        _rewrite_postgresql(database)
    elif shutil.disk_usage(database.file).free < 2 * size(database):
        raise Unavailable("Compaction needs twice the size of the database in free disk space.")
    else:
        with database.write() as connection:
            transcripts.rebuild_fts5(connection)
            listing_indexes.rebuild_fts5(connection)
        database.vacuum()


def _rewrite_postgresql(database: Database) -> None:
    _outwait_snapshots(database)
    for table in _TABLES:
        with database.write() as connection:
            name = connection.dialect.identifier_preparer.format_table(table)
            connection.exec_driver_sql("SET LOCAL lock_timeout = '2s'")  # Searches queue up behind this wait.
            # VACUUM FULL does the same, but runs in no transaction, and only warns if it is not allowed.
            connection.exec_driver_sql(f"CLUSTER {name} USING {table.primary_key.name}")
            if connection.execute(sa.select(*table.primary_key).limit(1)).first() is None:
                # ANALYZE keeps the statistics of an empty table. Setting a column's type drops them.
                types = (f'ALTER "{one.name}" TYPE {one.type.compile(connection.dialect)}' for one in table.c)
                connection.exec_driver_sql(f"ALTER TABLE {name} {', '.join(types)}")
        with database.read() as connection:
            connection.exec_driver_sql(f"ANALYZE {name}")
    _outwait_snapshots(database)
    with database.read() as connection:  # The statistics that were replaced are deleted rows too.
        connection.exec_driver_sql("VACUUM FULL pg_catalog.pg_statistic")


def _outwait_snapshots(database: Database) -> None:
    """A rewrite keeps each deleted row that some open transaction could still see."""
    with database.read() as connection:
        transaction = connection.scalar(_NEXT_TRANSACTION)
        for _ in range(_POLLS):
            if not connection.scalar(_OLDER_SNAPSHOT, {"transaction": transaction}):
                return
            time.sleep(_POLL_SECONDS)
    raise Unavailable("Compaction must wait for an older transaction, such as a backup's or a standby's.")
