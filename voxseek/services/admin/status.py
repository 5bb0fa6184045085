"""What an archive holds, and what waits in its queue."""

from importlib.metadata import version

from voxseek.results import AutoIndexed, ModelUse, Neural, Queue, Segmentation, Status
from voxseek.services.admin.webhook import webhook_status
from voxseek.services.shared.core import Service
from voxseek.services.shared.present import moment
from voxseek.store import counts, jobs, leases, refusals, state
from voxseek.store.database import Row

_VERSION = version("voxseek")


class Statuses(Service):
    def status(self, *, load_networks: bool = True) -> Status:
        """Loading takes a second, or a download. Without it, the archive's networks are taken to load."""
        core = self._core
        with core.database.snapshot() as connection:
            in_use, lanes = state.models_in_use(connection), jobs.waiting(connection)
            archive, voices = in_use[0], sum(model.voices for model in in_use)
            counted = counts.read(connection, archive.recordings, voices, archive.neural_id)
            refused, webhook = refusals.count_listed(connection), webhook_status(connection)
            scheduled = leases.starting_with(connection, leases.AUTO_INDEX)
        if load_networks:
            neural = core.networks.for_prints_of(archive) is not None
            core.networks.segmentation.adopted(archive)
        else:
            neural = core.networks.embedding.enabled and archive.neural_id is not None

        def waiting(kind: str) -> int:
            return sum(depth for lane, (depth, _) in lanes.items() if lane.kind == kind)

        return Status(
            version=_VERSION,
            recordings=counted.recordings,
            voices=voices - counted.enrolled_clips,
            speakers=counted.speakers,
            refusals=refused,
            audio_hours=round(archive.indexed_seconds / 3600, 4),
            queue=Queue(
                indexing=waiting("index"),
                neural=waiting("neural"),
                watch=waiting("watch"),
                oldest_seconds=round(max(age for _, age in lanes.values()), 1),
            ),
            engines=["ace", "neural"] if neural else ["ace"],
            neural=Neural(
                state=core.networks.embedding.describe(archive),
                model=archive.neural_id,
                voices=counted.neural_prints,
            ),
            segmentation=Segmentation(
                state=core.networks.segmentation.describe(archive), model=archive.segmentation_id
            ),
            device=archive.network_device,
            models=[
                ModelUse(id=row.model, recipe=row.recipe, voices=row.voices, active=row.model == row.model_id)
                for row in in_use
            ],
            webhook=webhook,
            auto_index=sorted(map(_auto_indexed, scheduled), key=lambda one: one.path),
        )


def _auto_indexed(lease: Row) -> AutoIndexed:
    running = lease.token is not None and lease.overdue < 0
    return AutoIndexed(
        **lease.outcome, running=running, next_run=None if running else moment(lease.held_until)
    )
