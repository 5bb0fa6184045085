"""Uploaded audio on disk.

Files and rows cannot change in one transaction. So a marker is laid before a file is written, and
`sweep` settles what a killed process left behind: a marked file stays only if a row refers to it.
"""

import hashlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from voxseek.audio.formats.headerless import with_header
from voxseek.common.limits import refuse_above
from voxseek.runtime.durable import sync_file
from voxseek.store.state import new_id

# An upload that has not grown for this long has no process behind it any more.
ABANDONED_SECONDS = 3600


def private(path: str, flags: int) -> int:
    """An opener for files that only their owner may read."""
    return os.open(path, flags, 0o600)


def sync_folder(folder: Path) -> None:
    if sys.platform != "win32":  # NTFS journals names by itself, and a folder cannot be opened.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync_file(descriptor)
        finally:
            os.close(descriptor)


class Upload:
    """Audio on its way in. Unless `keep` is called, closing removes it."""

    def __init__(self, path: Path, marker: Path, max_bytes: int, name: str | None) -> None:
        self._name = name
        self.path, self.size = path, 0
        self.stored = path.name  # what a recording refers to it by
        self.discarded = False
        self.filename: str | None = None
        self._marker, self._max_bytes = marker, max_bytes
        self._hash = hashlib.sha256()
        self._kept = False
        marker.touch(mode=0o600)
        self._file = open(path, "xb", buffering=0, opener=private)  # noqa: SIM115

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()

    def write(self, chunk: bytes) -> None:
        """Headerless telephone audio gets a header here, since the stored file keeps no name."""
        if not self.size:
            chunk = with_header(self._name, with_header(self.filename, chunk))
        self.size += len(chunk)
        refuse_above(self._max_bytes, self.size)
        self._hash.update(chunk)
        rest = memoryview(chunk)
        while rest:
            rest = rest[self._file.write(rest) :]

    @contextmanager
    def keep(self) -> Iterator[None]:
        """Make the file durable, around the transaction that refers to it.

        If that fails, it may still have committed. The marker then stays, and `sweep` finds out.
        """
        sync_file(self._file.fileno())
        sync_folder(self.path.parent)
        self._kept = True
        yield
        if self._kept:
            self._marker.unlink(missing_ok=True)

    def discard(self) -> None:
        """Undo `keep`, once it is certain that no row refers to the file."""
        self._kept, self.discarded = False, True

    def close(self) -> None:
        self._file.close()
        if not self._kept:
            self.path.unlink(missing_ok=True)
            self._marker.unlink(missing_ok=True)


class AudioStore:
    def __init__(self, folder: Path) -> None:
        self.folder, self._markers = folder, folder / "pending"

    def path(self, name: str) -> Path:
        return self.folder / name[:2] / name

    def marker(self, name: str) -> Path:
        return self._markers / f"{name}.upload"

    def names(self) -> set[str]:
        return {path.name for path in self.folder.glob("??/*")}

    def place(self, name: str) -> Path:
        """The path of a new file, with its folders made."""
        for folder in (self.folder, self._markers, self.path(name).parent):
            if not folder.is_dir():
                folder.mkdir(mode=0o700, exist_ok=True)
                sync_folder(folder.parent)
        return self.path(name)

    def receive(self, max_bytes: int, name: str | None = None) -> Upload:
        stored = new_id()
        return Upload(self.place(stored), self._markers / f"{stored}.upload", max_bytes, name)

    def remove(self, name: str) -> bool:
        """False if it was not there. Raises OSError if it may be, as when its folder is not mounted."""
        path = self.path(name)
        try:
            path.unlink()
        except FileNotFoundError:
            path.parent.stat()
            return False
        sync_folder(path.parent)
        return True

    def sweep(self, referred_to: Callable[[str], bool]) -> None:
        for marker in self._markers.glob("*"):
            path = self.path(marker.stem)
            # Another process may settle it first, and Windows keeps a file that is being read.
            with suppress(FileNotFoundError, PermissionError):
                if time.time() - (path if path.exists() else marker).stat().st_mtime > ABANDONED_SECONDS:
                    if not referred_to(marker.stem):
                        path.unlink(missing_ok=True)
                    marker.unlink()
