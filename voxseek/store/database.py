"""Connections and transactions, with the same meaning on SQLite and PostgreSQL."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import pydantic_core
import sqlalchemy as sa
from filelock import FileLock, Timeout
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from voxseek.errors import InvalidInput, Unavailable
from voxseek.runtime.machine import network_filesystem

T = TypeVar("T")
Connection = sa.Connection
Url = sa.URL
Row = sa.Row[*tuple[Any, ...]]

_WAIT_SECONDS = 20

# Writers take turns on both databases, so counters rise in commit order and no two can deadlock.
# PostgreSQL also cuts off a writer that freezes while it has the turn.
_BEGIN_WRITE = {
    "sqlite": "BEGIN IMMEDIATE",
    "postgresql": f"BEGIN; SET LOCAL lock_timeout = '{_WAIT_SECONDS}s';"
    " SET LOCAL idle_in_transaction_session_timeout = '{idle}s'; SELECT pg_advisory_xact_lock(7460953);",
}
_BEGIN_SNAPSHOT = {"sqlite": "BEGIN", "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}

_POSTGRESQL_OPTIONS = {
    "connect_timeout": 10,
    "client_encoding": "utf8",
    "prepare_threshold": None,  # Behind PgBouncer, the next transaction may get another connection.
}
# SQLSTATEs that only the server's operator can mend: no privilege, read-only, a character it cannot store.
_REFUSALS = ("42501", "25006", "22P05")


class _Now(FunctionElement[float]):
    type = sa.Double()
    inherit_cache = True


@compiles(_Now)
def _clock(_element: _Now, compiler: Any, **_options: Any) -> str:
    if compiler.dialect.name == "sqlite":
        return "((julianday('now') - 2440587.5) * 86400.0)"
    return "date_part('epoch', clock_timestamp())"


# The database's clock in POSIX seconds, so that machines need not agree on the time.
NOW = _Now()


def batches(items: Sequence[T], size: int = 5000) -> Iterator[Sequence[T]]:
    """Slices short enough for one IN clause."""
    return (items[start : start + size] for start in range(0, len(items), size))


def database_url(url: str | None, data: Path) -> sa.URL:
    if url is None:
        return sa.URL.create("sqlite", database=str(data / "voxseek.db"))
    try:
        parsed = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        raise InvalidInput("--database takes a URL such as postgresql://user:password@host/name.") from None
    if parsed.get_backend_name() in ("postgres", "postgresql"):
        return parsed.set(drivername="postgresql+psycopg")
    if parsed.get_backend_name() != "sqlite" or parsed.database in (None, "", ":memory:"):
        raise InvalidInput("The database must be PostgreSQL or an SQLite file.")
    return parsed


class Database:
    def __init__(self, url: sa.URL) -> None:
        self.file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self.location = str(self.file or url.set(query={}).render_as_string(hide_password=True))
        if self.file:
            _refuse_unfit_sqlite(self.file)
        try:
            self._engine = sa.create_engine(
                url,
                isolation_level="AUTOCOMMIT",  # Transactions are begun by hand, in the mode that they need.
                hide_parameters=True,  # Prints and names stay out of error messages.
                json_deserializer=pydantic_core.from_json,  # Several times faster on a page of segments.
                pool_size=8,
                max_overflow=32,
                pool_pre_ping=self.file is None,
                connect_args={"timeout": _WAIT_SECONDS} if self.file else _POSTGRESQL_OPTIONS,
            )
        except ImportError as error:
            raise Unavailable(
                'PostgreSQL needs its client library: install libpq, or `pip install "psycopg[binary]"`.'
            ) from error
        self._threads_lock = threading.Lock()
        self._processes_lock = FileLock(f"{self.file}.lock", mode=0o600) if self.file else None
        if self.file:
            sa.event.listen(self._engine, "connect", _configure_sqlite)

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """Each statement sees what was committed when it began."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            outage = isinstance(error, (sa.exc.OperationalError, sa.exc.TimeoutError))
            refused = getattr(getattr(error, "orig", None), "sqlstate", None) in _REFUSALS
            if not outage and not refused and not getattr(error, "connection_invalidated", False):
                raise
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise Unavailable(f"The database cannot be used right now: {cause}") from error

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """All statements see the same state."""
        with self.read() as connection, connection.begin():
            connection.exec_driver_sql(_BEGIN_SNAPSHOT[connection.dialect.name])
            yield connection

    @contextmanager
    def write(self, *, migrating: bool = False, durable: bool = True) -> Iterator[sa.Connection]:
        """A write that is not `durable` spares the wait for the disk. A power cut may undo it, as a whole."""
        with (
            self._write_lock(-1 if migrating else _WAIT_SECONDS),
            self.read() as connection,
            connection.begin(),
        ):
            if migrating and self.file:
                connection.detach()
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                # With them on, rebuilding a table deletes the rows that refer to it.
                connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            if self.file:
                connection.exec_driver_sql(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            connection.exec_driver_sql(
                _BEGIN_WRITE[connection.dialect.name].format(idle=0 if migrating else 10)
            )
            if not self.file and not durable:
                connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
            yield connection

    def scrub(self) -> bool:
        """Empty SQLite's WAL, which keeps deleted bytes. False if another connection stood in the way."""
        if not self.file:
            return True
        with suppress(Unavailable), self._write_lock(0.2), self.read() as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout = 200")  # Writers queue up behind this wait.
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")
        return False

    def vacuum(self) -> None:
        """Rewrite an SQLite file. Reads go on meanwhile, and writes wait."""
        with self._write_lock(_WAIT_SECONDS), self.read() as connection:
            # Its working copy belongs on the database's disk, which has the room and may be encrypted.
            folder = str(Path(self.location).absolute().parent).replace("'", "''")
            connection.exec_driver_sql(f"PRAGMA temp_store_directory = '{folder}'")
            try:
                connection.exec_driver_sql("VACUUM")
            finally:
                connection.exec_driver_sql("PRAGMA temp_store_directory = ''")

    @contextmanager
    def _write_lock(self, seconds: float) -> Iterator[None]:
        """Held around every write and checkpoint. A negative time waits for ever.

        SQLite's own lock is not enough: a commit checkpoints after giving it up, and up to 3.51.2 a
        checkpoint that races another connection's write can corrupt the database (the WAL-reset bug).
        """
        busy = Unavailable("The database cannot be used right now: another write is taking too long.")
        with ExitStack() as held:
            if not self._threads_lock.acquire(timeout=seconds):  # Unlike processes, threads need not poll.
                raise busy
            held.callback(self._threads_lock.release)
            try:
                if self._processes_lock:
                    held.enter_context(self._processes_lock.acquire(seconds, poll_interval=0.002))
            except Timeout:
                raise busy from None
            except OSError as error:
                raise Unavailable(f"The database cannot be used right now: {error}") from error
            yield

    def close(self) -> None:
        self._engine.dispose()


def _refuse_unfit_sqlite(file: Path) -> None:
    import sqlite3  # A Python built without it can still use PostgreSQL.

    if sqlite3.sqlite_version_info < (3, 35):  # The first with RETURNING.
        raise Unavailable(
            f"Voxseek needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}. Install it in"
            " a Python that brings its own, as from `uv venv --managed-python` or conda-forge."
        )
    if kind := network_filesystem(file):
        raise InvalidInput(
            f"{file} is on a network filesystem ({kind}), where SQLite loses data."
            " Put --data on a local disk, or use PostgreSQL with --database."
        )


def _configure_sqlite(connection: Any, _record: Any) -> None:
    # On macOS, only `fullfsync` gets past the disk's own cache.
    for setting in ("synchronous = FULL", "fullfsync = ON", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {setting}")
    connection.create_function("lower", 1, str.lower, deterministic=True)  # Its own knows only ASCII.
