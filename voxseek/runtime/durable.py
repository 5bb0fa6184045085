"""fsync that reaches the disk on every system."""

import os
import sys
from contextlib import suppress


def sync_file(descriptor: int) -> None:
    if sys.platform == "darwin":  # There, fsync leaves the bytes in the disk's own cache.
        import fcntl

        with suppress(OSError):  # Network shares have only fsync, which also reports a real failure.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)  # noqa: TID251
