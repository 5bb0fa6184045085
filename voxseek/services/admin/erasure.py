"""Erasing recordings: one, all that a filter matches, or those that retention says have expired."""

import time
from typing import Unpack

from voxseek.errors import InvalidInput
from voxseek.inputs import Erasure, FilterOptions, checked_name
from voxseek.results import Affected
from voxseek.services.shared.core import Core, Service
from voxseek.services.shared.erasing import erase_recordings, erasing
from voxseek.store import audit, recordings, retention, state
from voxseek.store.database import batches

_BATCH = 200  # recordings in a transaction, so that other writers get their turn
_DAY = 86400


class Erasures(Service):
    def erase(self, recording_id: str) -> None:
        with erasing(self._core) as connection:
            recording = recordings.get(connection, checked_name(recording_id))
            erase_recordings(self._core, connection, [recording.key])
            audit.record(connection, "erase", f"recording {recording.id}")

    def erase_matching(self, *, dry_run: bool = True, **options: Unpack[FilterOptions]) -> Affected:
        asked = Erasure.checked(dry_run=dry_run, **options)
        if not (asked.metadata or asked.after or asked.before):
            raise InvalidInput("Erasing by filter needs a filter: metadata, after or before.")
        with self._core.database.read() as connection:
            found = recordings.ids_matching(connection, asked)
            undated = recordings.count_undated(connection, asked)
        if not asked.dry_run:
            _erase_all(self._core, found, "erase")
        ids = list(found.values())
        return Affected(recordings=len(ids), ids=ids[:1000], dry_run=asked.dry_run, undated=undated)

    def expire(self) -> None:
        core, settings = self._core, self.settings
        if settings.keep_prints is not None:
            with core.database.read() as connection:
                old = retention.added_before(connection, time.time() - settings.keep_prints * _DAY)
            _erase_all(core, old, "expire")
        if settings.keep_audio is not None:
            while _expire_audio(core, time.time() - settings.keep_audio * _DAY):
                pass


def _erase_all(core: Core, found: dict[int, str], action: str) -> None:
    for keys in batches(list(found), _BATCH):
        with erasing(core) as connection:
            erase_recordings(core, connection, keys)
            audit.record(connection, action, *(f"recording {found[key]}" for key in keys))


def _expire_audio(core: Core, cutoff: float) -> bool:
    """Erase a batch of old uploads that have every print. False when none is left."""
    with core.database.read() as connection:
        archive, any_due = state.read(connection), bool(retention.finished_uploads(connection, cutoff, 1))
    network = core.networks.embedding.load(archive)
    # A network that is still on its way to becoming the archive's will want the audio.
    if not any_due or core.networks.loading or (network and network.id != archive.neural_id):
        return False
    with erasing(core) as connection:
        rows = retention.finished_uploads(connection, cutoff, _BATCH)
        core.audio.condemn(row.stored for row in rows)
        retention.drop_uploads(connection, [row.key for row in rows])
        audit.record(connection, "expire", *(f"audio of {row.id}" for row in rows))
    return True
