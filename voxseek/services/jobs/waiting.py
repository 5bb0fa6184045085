"""Waiting until a recording has all that its jobs can give it."""

import time

from voxseek.errors import error_from
from voxseek.runtime.sandbox import InProcess
from voxseek.services.jobs.adoption import offer_networks
from voxseek.services.jobs.worker import Worker
from voxseek.services.shared.core import Core
from voxseek.store import jobs, recordings, state
from voxseek.store.jobs import Lane


def is_settled(core: Core, recording_id: str) -> bool:
    """Whether the recording has both passes and every print that it can get now. Raises if it failed."""
    networks, was_loading = core.networks, core.networks.loading
    if core.settings.workers and not networks.off:  # Its worker may not have got that far.
        offer_networks(core)
    with core.database.snapshot() as connection:
        recording = recordings.get(connection, recording_id)
        archive, due = state.read(connection), jobs.lanes_due(connection, recording.key)
    if recording.status == "failed":
        raise error_from(recording.error_code, recording.error)
    waiting = recording.status != "ready" or due & {Lane.UPLOAD, Lane.UPLOAD_LINK, *networks.lanes(archive)}
    return not (waiting or was_loading or networks.loading)


def finish_here(core: Core, recording_id: str) -> None:
    """Do the recording's jobs in this process."""
    worker = Worker(core, InProcess())
    while not is_settled(core, recording_id):
        if not worker.work_on(recording_id):
            time.sleep(0.05)  # Another worker has it.
