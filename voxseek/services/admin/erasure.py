"""Erasure that leaves no bytes behind: in the database file, its WAL, the scan cache or the audio folder."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Unpack

import sqlalchemy as sa

from voxseek.errors import InvalidInput, Unavailable
from voxseek.inputs import Erasure, FilterOptions, checked_name
from voxseek.results import Affected
from voxseek.services.shared.core import Core, Service
from voxseek.store import audit, recordings, state
from voxseek.store.database import batches
from voxseek.store.scratch import sweep_scratch
from voxseek.store.tables import jobs, labels
from voxseek.store.tables import recordings as table

_BATCH = 200  # recordings in a transaction, so that other writers get their turn
_DAY = 86400


class Erasing(Service):
    def erase(self, recording_id: str) -> None:
        """Erase a recording with its uploaded audio, prints and metadata. Audio indexed in place stays."""
        with erasure(self._core) as connection:
            recording = recordings.get(connection, checked_name(recording_id))
            erase_recordings(self._core, connection, [recording.key])
            audit.record(connection, "erase", f"recording {recording.id}")

    def erase_matching(self, *, dry_run: bool = True, **options: Unpack[FilterOptions]) -> Affected:
        """Erase every recording that a filter matches. Unless `dry_run=False`, only say which."""
        asked = Erasure.checked(dry_run=dry_run, **options)
        if not (asked.metadata or asked.after or asked.before):
            raise InvalidInput("Erasing by filter needs a filter: metadata, after or before.")
        ids = _erase_where(self._core, recordings.matching(asked), "erase", dry_run=asked.dry_run)
        return Affected(recordings=len(ids), ids=ids[:1000], dry_run=asked.dry_run)

    def expire(self) -> None:
        """Erase what has outlived `keep_audio` or `keep_prints`."""
        core, settings = self._core, self.settings
        if settings.keep_prints is not None:
            old = table.c.created_at < time.time() - settings.keep_prints * _DAY
            _erase_where(core, old & recordings.RECORDED, "expire", dry_run=False)
        if settings.keep_audio is not None:
            while _expire_audio(core, time.time() - settings.keep_audio * _DAY):
                pass


@contextmanager
def erasure(core: Core) -> Iterator[sa.Connection]:
    """A transaction that erases, followed by the removal of what it left on disk."""
    with core.database.write() as connection:
        yield connection
        state.advance(connection, "erasures")
    with suppress(Unavailable, OSError):  # The erasure stands, and upkeep scrubs again.
        scrub(core)


def scrub(core: Core) -> None:
    """Finish erasures, whichever process began them."""
    with core.database.read() as connection:
        archive = state.read(connection)
        core.audio.sweep(lambda name: recordings.first(connection, table.c.stored == name) is not None)
    core.scan_indexes.purge()
    sweep_scratch(core.settings.data)
    if archive.scrubbed < archive.erasures and core.database.scrub():
        with core.database.write() as connection:
            state.change(connection, scrubbed=archive.erasures)


def erase_recordings(core: Core, connection: sa.Connection, keys: Sequence[int]) -> None:
    stored = sa.select(table.c.stored).where(table.c.key.in_(keys), table.c.stored.is_not(None))
    core.audio.condemn(connection.scalars(stored))
    recordings.erase(connection, keys)


def erase_unused_samples(core: Core, connection: sa.Connection) -> None:
    confirmed = sa.exists().where(labels.c.recording_key == table.c.key, labels.c.confirmed)
    for keys in batches(list(recordings.ids_where(connection, table.c.is_sample == sa.true(), ~confirmed))):
        erase_recordings(core, connection, keys)


def _erase_where(core: Core, chosen: sa.ColumnElement[bool], action: str, *, dry_run: bool) -> list[str]:
    with core.database.read() as connection:
        found = recordings.ids_where(connection, chosen)
    for keys in batches([] if dry_run else list(found), _BATCH):
        with erasure(core) as connection:
            erase_recordings(core, connection, keys)
            audit.record(connection, action, *(f"recording {found[key]}" for key in keys))
    return list(found.values())


def _expire_audio(core: Core, cutoff: float) -> bool:
    """Erase a batch of old uploads that have every print. False when none is left."""

    def due(connection: sa.Connection) -> Sequence[sa.Row[int, str, str]]:
        archive = state.read(connection)
        query = sa.select(*table.c["key", "id", "stored"]).where(
            table.c.stored.is_not(None),
            table.c.created_at < cutoff,
            table.c.model_id == archive.model_id,
            table.c.neural_id.is_not_distinct_from(archive.neural_id),
            ~sa.exists().where(jobs.c.recording_key == table.c.key),
        )
        return connection.execute(query.limit(_BATCH)).all()

    with core.database.read() as connection:
        archive, any_due = state.read(connection), bool(due(connection))
    network = core.networks.load(archive)
    # A network that is still on its way to becoming the archive's will want the audio.
    if not any_due or core.networks.loading or (network and network.id != archive.neural_id):
        return False
    with erasure(core) as connection:
        rows = due(connection)
        core.audio.condemn(row.stored for row in rows)
        connection.execute(
            table.update().where(table.c.key.in_([row.key for row in rows])).values(stored=None)
        )
        audit.record(connection, "expire", *(f"audio of {row.id}" for row in rows))
    return True
