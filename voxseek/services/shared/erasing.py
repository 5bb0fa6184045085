"""Erasure that leaves no bytes behind: in the database file, its WAL, the scan cache or the audio folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from voxseek.errors import Unavailable
from voxseek.services.shared.core import Core
from voxseek.store import recordings, retention, state
from voxseek.store.database import Connection, batches
from voxseek.store.scratch import sweep_scratch


@contextmanager
def erasing(core: Core) -> Iterator[Connection]:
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
        core.audio.sweep(lambda name: recordings.refers_to(connection, name))
    core.scan_indexes.purge()
    sweep_scratch(core.settings.data)
    if archive.scrubbed < archive.erasures and core.database.scrub():
        with core.database.write() as connection:
            state.change(connection, scrubbed=archive.erasures)


def erase_recordings(core: Core, connection: Connection, keys: Sequence[int]) -> None:
    core.audio.condemn(retention.uploads_of(connection, keys))
    recordings.erase(connection, keys)


def erase_unused_samples(core: Core, connection: Connection) -> None:
    for keys in batches(retention.unused_samples(connection)):
        erase_recordings(core, connection, keys)
