"""Erasing recordings: one, all that a filter matches, or those that retention says have expired."""

import time
from contextlib import suppress
from typing import Unpack

from voxseek.errors import InvalidInput, Unavailable
from voxseek.inputs import Erasure, FilterOptions, checked_name
from voxseek.results import Affected
from voxseek.services.jobs.indexing import queue_checks
from voxseek.services.jobs.naming import follow_names
from voxseek.services.shared.core import Core, Service
from voxseek.services.shared.erasing import (
    AudioRemains,
    erase_recordings,
    erasing,
    scrub,
)
from voxseek.services.shared.uploads import abandon_overdue_uploads, remove_erased_uploads
from voxseek.store import audit, events, jobs, recordings, retention, state
from voxseek.store.database import batches
from voxseek.store.jobs import Lane

_BATCH = 50  # recordings in a transaction: other writers get their turn, and it fits the disk's reserve
_DAY = 86400


class Erasures(Service):
    def erase(self, recording_id: str) -> None:
        with erasing(self._core) as connection:
            recording = recordings.get(connection, checked_name(recording_id))
            erase_recordings(connection, [recording.key])
            audit.record(connection, "erase", f"recording {recording.id}")
        _follow_names(self._core)

    def erase_matching(self, *, dry_run: bool = True, **options: Unpack[FilterOptions]) -> Affected:
        asked = Erasure.checked(dry_run=dry_run, **options)
        if not asked.narrows:
            raise InvalidInput("Erasing by filter needs a filter: metadata, contains, after or before.")
        with self._core.database.read() as connection:
            found = recordings.ids_matching(connection, asked)
            undated = recordings.count_undated(connection, asked)
        if not asked.dry_run:
            _erase_all(self._core, found, "erase")
        ids = list(found.values())
        return Affected(recordings=len(ids), ids=ids[:1000], dry_run=asked.dry_run, undated=undated)

    def compact(self) -> None:
        core = self._core
        abandon_overdue_uploads(core)
        unreachable = remove_erased_uploads(core)
        with core.database.read() as connection:
            latest = state.read(connection).erasures
        core.compactor.compact(latest)
        scrub(core)
        if unreachable:
            raise AudioRemains(f"Erased audio cannot be removed from {min(unreachable.values())}")

    def expire(self) -> None:
        core, settings = self._core, self.settings
        if settings.keep_audio is not None:
            while _expire_audio(core, time.time() - settings.keep_audio * _DAY):
                pass
        if settings.keep_prints is not None:
            with core.database.read() as connection:
                old = retention.added_before(connection, time.time() - settings.keep_prints * _DAY)
            with suppress(AudioRemains):  # Housekeeping warns of it.
                _erase_all(core, old, "expire")


def _erase_all(core: Core, found: dict[int, str], action: str) -> None:
    remains = None
    for keys in batches(list(found), _BATCH):
        try:
            with erasing(core) as connection:
                erase_recordings(connection, keys)
                audit.record(connection, action, *(f"recording {found[key]}" for key in keys))
        except AudioRemains as error:
            remains = error
    _follow_names(core)
    if remains:
        raise remains


def _follow_names(core: Core) -> None:
    """A sample may have gone. The erasure stands if this fails, and the next linking catches up."""
    with suppress(Unavailable, OSError):
        follow_names(core)


def _expire_audio(core: Core, cutoff: float) -> bool:
    """Erase a batch of old uploads that have every print that they will get. False when none is left."""
    networks, served = core.networks, [lane for lane in Lane if lane.kind not in ("neural", "link")]
    with core.database.read() as connection:
        archive = state.read(connection)
        if not retention.finished_uploads(connection, cutoff, served, 1):
            return False
    networks.start(archive)
    # A network that is still on its way to becoming the archive's will want the audio.
    if networks.loading or any(
        loader.loaded and loader.loaded.id not in (loader.adopted_id(archive), loader.offered)
        for loader in networks.both
    ):
        return False
    served += networks.lanes(archive)
    rows = []
    with suppress(AudioRemains), erasing(core, audio_only=True) as connection:
        rows = retention.finished_uploads(connection, cutoff, served, _BATCH)
        retention.erase_uploads(connection, [row.key for row in rows])
        refining = jobs.refining(connection, [row.key for row in rows])
        for key in retention.drop_jobs(connection, [row.key for row in rows]):
            queue_checks(connection, key, Lane.BULK_NEURAL)  # They were to follow the neural job.
        for key in sorted(refining):  # Their voices stay as they are.
            events.add_for_recording(connection, "refined", key)
        audit.record(connection, "expire", *(f"audio of {row.id}" for row in rows))
    return bool(rows)
