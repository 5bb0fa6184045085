"""A ballast file beside an SQLite database. Deleting rows takes room for the WAL, which a full disk lacks."""

import shutil
from contextlib import suppress
from pathlib import Path

from voxseek.store.audio import private

RESERVE_BYTES = 8 * 2**20
OPENING_BYTES = 2**18  # enough to open the database


def leave_free(database_file: Path | None, wanted: int) -> None:
    """Resize the reserve to as much of its full size as leaves `wanted` bytes free on the disk."""
    if database_file is None or not database_file.exists():
        return
    with suppress(OSError), open(f"{database_file}.reserve", "ab", buffering=0, opener=private) as file:
        held = file.tell()
        size = max(0, min(RESERVE_BYTES, held + shutil.disk_usage(database_file).free - wanted))
        if size < held:
            file.truncate(size)
        elif size > held:
            file.write(bytes(size - held))  # Truncating upwards would take no room.
