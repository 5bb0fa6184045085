"""Where a node keeps its shards. A folder that no running shard holds is removed, prints and all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from voxseek.errors import Unavailable
from voxseek.runtime.machine import network_filesystem


def shard_folder(name: str) -> Path:
    return platformdirs.user_cache_path("voxseek", appauthor=False) / "shards" / name


@contextmanager
def held(folder: Path) -> Iterator[None]:
    if kind := network_filesystem(folder):
        raise Unavailable(
            f"{folder.parent} is on a network filesystem ({kind})."
            " Point XDG_CACHE_HOME at a local disk before `ray start`."
        )
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _lock(folder):
        yield


def sweep() -> None:
    for folder in shard_folder("").glob("*/"):
        with suppress(Timeout), _lock(folder).acquire(blocking=False):
            shutil.rmtree(folder, ignore_errors=True)


def _lock(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), mode=0o600)
