"""Erasure that leaves no bytes in the database's files, the scan cache, the audio folder or the bucket."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from voxseek.errors import Unavailable
from voxseek.services.shared.core import Core
from voxseek.services.shared.uploads import remove_erased_uploads
from voxseek.store import recordings, reserve, retention, state
from voxseek.store.database import Connection, batches
from voxseek.store.scratch import sweep_scratch


class AudioRemains(Unavailable):
    """The rows are erased, but not the files."""


@contextmanager
def erasing(core: Core, *, audio_only: bool = False) -> Iterator[Connection]:
    """A transaction that erases, followed by the removal of what it left on disk."""
    reserve.leave_free(core.database.file, reserve.RESERVE_BYTES)
    try:
        with core.database.write() as connection:
            erasure = state.advance(connection, "erasures", 0 if audio_only else 1)
            yield connection
        unreachable = remove_erased_uploads(core)
        with suppress(Unavailable, OSError):  # The erasure stands, and housekeeping scrubs again.
            if not audio_only:
                core.compactor.schedule(erasure, own=True)
            scrub(core)
    finally:
        reserve.leave_free(core.database.file, reserve.OPENING_BYTES)
    if erasure in unreachable:
        raise AudioRemains(
            f"It is erased from the database, but its audio cannot be removed from {unreachable[erasure]}"
            " Once that is mended, a running service or the next erasure removes it."
        )


def scrub(core: Core) -> None:
    """Finish erasures, whichever process began them."""
    with core.database.read() as connection:
        archive = state.read(connection)
        core.audio.sweep(lambda name: recordings.refers_to(connection, name))
    sweep_scratch(core.settings.data)
    if archive.scrubbed < archive.erasures and core.database.scrub():
        with core.database.write() as connection:
            state.change(connection, scrubbed=archive.erasures)
    if archive.compacted < archive.erasures:
        core.compactor.schedule(archive.erasures)
    core.scan_indexes.purge()


def erase_recordings(connection: Connection, keys: Sequence[int]) -> None:
    retention.erase_uploads(connection, keys)
    recordings.erase(connection, keys)


def erase_unused_samples(connection: Connection) -> None:
    for keys in batches(retention.unused_samples(connection)):
        erase_recordings(connection, keys)
