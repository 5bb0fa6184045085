"""Folders for copies of the database. They are in the data folder, as the system's is often too small."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from voxseek.store.state import new_id

_PREFIX = ".voxseek-copy-"
_DRAFT_NOTE = "draft"


@contextmanager
def scratch_folder(data: Path) -> Iterator[Path]:
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    sweep_scratch(data)
    with _lock(data), TemporaryDirectory(dir=data, prefix=_PREFIX) as folder:
        yield Path(folder)


@contextmanager
def draft_of(destination: Path, scratch: Path) -> Iterator[Path]:
    """A name beside `destination`. The scratch folder notes it, so that a sweep finds it after a kill."""
    draft = destination.absolute().with_name(f"{destination.name}.{new_id()}.part")
    (scratch / _DRAFT_NOTE).write_bytes(os.fsencode(draft))
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def sweep_scratch(data: Path) -> None:
    """Remove what a killed process left, since an erasure would not reach it."""
    if left := list(data.glob(f"{_PREFIX}*")):
        with suppress(Timeout), _lock(data).acquire(blocking=False):
            for folder in left:
                with suppress(OSError):
                    Path(os.fsdecode((folder / _DRAFT_NOTE).read_bytes())).unlink()
                shutil.rmtree(folder, ignore_errors=True)


def _lock(data: Path) -> FileLock:
    return FileLock(data / "copy.lock", mode=0o600)
