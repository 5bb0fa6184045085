"""When the database is compacted after an erasure: soon if it is small, and seldom if that takes long."""

import atexit
import logging
import threading

from filelock import FileLock

from voxseek.errors import Unavailable
from voxseek.settings import Settings
from voxseek.store import compaction, state
from voxseek.store.database import Database

log = logging.getLogger(__name__)

_BYTES_A_SECOND = 2**20  # Disks are about a hundred times as fast, so it takes about 1% of the time.
_LONGEST_DELAY = 86400


class Compactor:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()
        self._owed = 0  # the latest erasure of this process, which it sees to before it ends

    def schedule(self, erasure: int, *, own: bool = False) -> None:
        """Have this erasure compacted, together with all that follow it meanwhile."""
        with self._lock:
            if own:
                if not self._owed:
                    atexit.register(self.close)
                self._owed = max(self._owed, erasure)
            if self._timer is None and self._settings.compaction != "off":
                delay = min(compaction.size(self._database) / _BYTES_A_SECOND, _LONGEST_DELAY)
                self._timer = threading.Timer(delay, self._on_time, [erasure])
                self._timer.daemon = True
                self._timer.start()

    def compact(self, erasure: int) -> int:
        """Returns the latest erasure that is compacted. Another process may have seen to this one already."""
        database = self._database
        with FileLock(self._settings.data / "compaction.lock", mode=0o600):
            with database.read() as connection:
                archive = state.read(connection)
            if archive.compacted >= erasure:
                return int(archive.compacted)
            compaction.compact(database)
            with database.write() as connection:  # Until the WAL is emptied, the old pages stay.
                state.change(connection, compacted=archive.erasures, scrubbed=0)
            database.scrub()
            return int(archive.erasures)

    def close(self) -> None:
        atexit.unregister(self.close)
        with self._lock:
            timer, owed, self._timer, self._owed = self._timer, self._owed, None, 0
        if timer:
            timer.cancel()
            timer.join()
        if owed and self._settings.compaction != "off":
            self._try(owed)

    def _on_time(self, erasure: int) -> None:
        covered = self._try(erasure)
        with self._lock:
            closed, self._timer = self._timer is None, None
        if not closed and covered < self._owed:
            self.schedule(self._owed)

    def _try(self, erasure: int) -> int:
        try:
            return self.compact(erasure)
        except (Unavailable, OSError) as error:
            log.warning("Erased data may remain in the database's files until it is compacted. %s", error)
            return 0
