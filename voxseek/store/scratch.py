"""Folders for copies of the database. They are in the data folder, as the system's is often too small."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

_PREFIX = ".voxseek-copy-"


@contextmanager
def scratch_folder(data: Path) -> Iterator[Path]:
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _lock(data), TemporaryDirectory(dir=data, prefix=_PREFIX) as folder:
        yield Path(folder)


def sweep_scratch(data: Path) -> None:
    """Remove what a killed process left, since an erasure would not reach it."""
    if left := list(data.glob(f"{_PREFIX}*")):
        with suppress(Timeout), _lock(data).acquire(blocking=False):
            for folder in left:
                shutil.rmtree(folder, ignore_errors=True)


def _lock(data: Path) -> FileLock:
    return FileLock(data / "copy.lock", mode=0o600)
