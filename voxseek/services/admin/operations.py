"""Running an archive: its status, its queue, its housekeeping and its model."""

import os
import threading
from importlib.metadata import version
from pathlib import Path

from voxseek.errors import Unavailable
from voxseek.model.file import load_model, model_id
from voxseek.results import Affected, ModelUse, Neural, Queue, Segmentation, Status
from voxseek.runtime.sandbox import InProcess, Runner
from voxseek.services.jobs.worker import Worker
from voxseek.services.shared.core import Service, model_content
from voxseek.services.shared.erasing import remove_erased_uploads, scrub
from voxseek.store import audit, counts, jobs, recordings, refusals, state


class Operations(Service):
    def status(self) -> Status:
        core = self._core
        with core.database.snapshot() as connection:
            in_use, lanes = state.models_in_use(connection), jobs.waiting(connection)
            archive = in_use[0]
            statuses = counts.recordings_by_status(connection, archive.recordings)
            named, voices = counts.named_speakers(connection), sum(model.voices for model in in_use)
            refused = refusals.count_listed(connection)
            enrolled, embedded = (
                counts.enrolled_clips(connection),
                counts.neural_prints(connection, archive.neural_id, voices),
            )
        network = core.networks.for_prints_of(archive)
        core.networks.segmentation.adopted(archive)

        def waiting(kind: str) -> int:
            return sum(depth for lane, (depth, _) in lanes.items() if lane.kind == kind)

        return Status(
            version=version("voxseek"),
            recordings=statuses,
            voices=voices - enrolled,
            speakers=named,
            refusals=refused,
            audio_hours=round(archive.indexed_seconds / 3600, 4),
            queue=Queue(
                indexing=waiting("index"),
                neural=waiting("neural"),
                watch=waiting("watch"),
                oldest_seconds=round(max(age for _, age in lanes.values()), 1),
            ),
            engines=["ace", "neural"] if network else ["ace"],
            neural=Neural(
                state=core.networks.embedding.describe(archive), model=archive.neural_id, voices=embedded
            ),
            segmentation=Segmentation(
                state=core.networks.segmentation.describe(archive), model=archive.segmentation_id
            ),
            models=[
                ModelUse(id=row.model, recipe=row.recipe, voices=row.voices, active=row.model == row.model_id)
                for row in in_use
            ],
        )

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
        if remove_erased_uploads(self._core):
            raise Unavailable(f"Erased audio cannot be removed from {self._core.audio.folder}.")

    def reindex(self, model: str | os.PathLike[str] | None = None) -> Affected:
        content = model_content(Path(model) if model else None)
        recipe, new_id = load_model(content).recipe, model_id(content)
        with self._core.database.write() as connection:
            state.activate_model(connection, new_id, recipe, content)
            outdated = recordings.ids_on_other_models(connection, new_id)
            jobs.enqueue(connection, jobs.Lane.BULK, list(outdated))
            audit.record(connection, "reindex", f"model {new_id}")
        return Affected(recordings=len(outdated), ids=list(outdated.values())[:1000])
