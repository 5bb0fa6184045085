"""Watched folders: paths that are indexed again on a schedule, each by one process at a time."""

import hashlib
import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from voxseek.common.schedule import seconds_until_next
from voxseek.common.urls import URL_START
from voxseek.errors import VoxseekError
from voxseek.files import s3
from voxseek.files.paths import is_object, names_in, real_path
from voxseek.runtime.background import in_background, logging_errors
from voxseek.services.ingest.importing import Imports
from voxseek.services.ingest.steady_files import SteadyFiles, Stopped
from voxseek.services.shared.core import Service
from voxseek.services.shared.leasing import renewing
from voxseek.services.shared.present import path_text
from voxseek.store import leases

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0
_DEFERENCE_SECONDS = 5.0
_STEADY_SECONDS = (5.0, 30.0)
_RETRY_SECONDS = 60.0
_ABANDONED_SECONDS = 3600.0


class AutoIndex(Service):
    def check(self) -> None:
        """Refuse what can never be indexed. A path that is not there may yet be mounted."""
        for path in self.settings.auto_index:
            if URL_START.match(path) and is_object(real_path(path)):
                s3.check_installed()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Each path has a thread, so that a share that hangs holds up no other."""
        self.check()
        with ExitStack() as threads:
            for path in self.settings.auto_index:
                threads.enter_context(in_background(partial(self._repeat, path)))
            yield

    def run_if_due(self, path: str, stopping: threading.Event) -> bool:
        core, name, seconds = self._core, self._lease_name(path), self.settings.lease
        with core.database.read() as connection:
            lease = leases.find(connection, name)
        # A server that has the share goes before one that would call all its recordings offline.
        if lease and (lease.overdue < 0 or (lease.overdue < _DEFERENCE_SECONDS and _looks_unmounted(path))):
            return False
        named = {"path": path_text(os.fsencode(path))}
        with core.database.write() as connection:
            leases.add(connection, name, named)
            if (token := leases.take(connection, name, seconds)) is None:
                return False
        outcome, delay = lease.outcome if lease else {}, 0.0
        try:
            with renewing(core, partial(leases.renew, name=name, token=token, seconds=seconds)):
                outcome = self._run(path, stopping) | {"last_run": time.time()}
            delay = seconds_until_next(self.settings.auto_index_schedule, time.time())
            delay = min(delay, _RETRY_SECONDS) if outcome.get("error") else delay
        finally:
            with core.database.write() as connection:
                leases.release(connection, name, token, outcome | named, delay)
                for other in leases.starting_with(connection, leases.AUTO_INDEX):
                    if other.overdue > _ABANDONED_SECONDS:  # No process has that path any more.
                        leases.remove(connection, other.name)
        return True

    def _repeat(self, path: str, stopping: threading.Event) -> None:
        while not stopping.is_set():
            with logging_errors("Indexing on a schedule"), suppress(Stopped):
                self.run_if_due(path, stopping)
            stopping.wait(_POLL_SECONDS)

    def _run(self, path: str, stopping: threading.Event) -> dict[str, Any]:
        settings, (shortest, longest) = self.settings, _STEADY_SECONDS
        pause = seconds_until_next(settings.auto_index_schedule, time.time())
        steady = SteadyFiles(min(max(pause, shortest), longest), stopping)
        try:
            run = Imports(self._opener).start_import(
                path, metadata=settings.auto_index_metadata, dates=settings.auto_index_dates
            )
            run.register(steady)
            report = run.report()
        except Stopped:
            raise
        except (VoxseekError, OSError) as error:
            # The cause may quote a sheet, and logs hold no metadata.
            log.warning("%s was not indexed. `voxseek status` says why.", path)
            return {"error": str(error)}
        except Exception as error:
            log.exception("Indexing on a schedule met a fault in Voxseek")
            return {"error": f"A fault in Voxseek ({type(error).__name__}); see its log."}
        counts = {
            "new": report.new,
            "changed": report.changed,
            "being_written": len(steady.unsteady),
            "offline": len(report.offline),
            "failed": len(report.failed),
        }
        if report.new or report.changed:
            log.info("%s was indexed", path, extra={"fields": counts})
        if report.offline and _looks_unmounted(path):
            log.warning("%s is empty or gone, so its recordings are offline.", path)
            return counts | {"error": "It is empty or gone. Is it mounted?"}
        return counts

    def _lease_name(self, path: str) -> str:
        """A new schedule or sheet is new work, and is due at once."""
        settings = self.settings
        work = (path, settings.auto_index_schedule, settings.auto_index_metadata, settings.auto_index_dates)
        return leases.AUTO_INDEX + hashlib.sha256(ascii(work).encode()).hexdigest()[:20]


def _looks_unmounted(path: str) -> bool:
    root = os.fsencode(path)
    try:
        return not (is_object(root) or names_in(root))
    except OSError as error:
        return not isinstance(error, NotADirectoryError)
