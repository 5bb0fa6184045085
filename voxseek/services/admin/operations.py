"""Running an archive: its queue, its housekeeping and its model."""

import os
import threading
from pathlib import Path

from voxseek.errors import Unavailable
from voxseek.model.file import load_model, model_id
from voxseek.results import Affected
from voxseek.runtime.sandbox import InProcess, Runner
from voxseek.services.jobs.worker import Worker
from voxseek.services.shared.core import Service
from voxseek.services.shared.erasing import scrub
from voxseek.services.shared.first_model import model_content
from voxseek.services.shared.uploads import abandon_overdue_uploads, remove_erased_uploads
from voxseek.store import audit, jobs, recordings, state


class Operations(Service):
    def worker(self, runner: Runner, stopping: threading.Event) -> Worker:
        """One worker's hold on the queue."""
        return Worker(self._opener.open(create=True), runner, stopping)

    def work(self) -> int:
        worker = Worker(self._core, InProcess())
        while worker.work():
            pass
        return worker.jobs_done

    def ready(self) -> None:
        """Bring the scan cache level with the database. Raises unless the archive can be searched."""
        self._core.scan_indexes.views()

    def start_network(self) -> None:
        """Load the networks now, not when they are first needed."""
        with self._core.database.read() as connection:
            archive = state.read(connection)
        self._core.networks.start(archive)

    def tidy(self) -> None:
        """Finish what other processes, or killed ones, left undone. Cheap enough to call every second."""
        scrub(self._core)
        self._core.read_log.flush()

    def inspect(self) -> None:
        """The dearer part of housekeeping: read one file of each scan cache, and look for erased audio."""
        self._core.scan_indexes.verify_next()
        abandon_overdue_uploads(self._core)
        if unreachable := remove_erased_uploads(self._core):
            raise Unavailable(f"Erased audio cannot be removed from {min(unreachable.values())}")

    def reindex(self, model: str | os.PathLike[str] | None = None) -> Affected:
        content = model_content(Path(model) if model else None)
        recipe, new_id = load_model(content).recipe, model_id(content)
        with self._core.database.write() as connection:
            state.activate_model(connection, new_id, recipe, content)
            outdated = recordings.ids_on_other_models(connection, new_id)
            jobs.enqueue(connection, jobs.Lane.BULK, list(outdated))
            audit.record(connection, "reindex", f"model {new_id}")
        return Affected(recordings=len(outdated), ids=list(outdated.values())[:1000])
