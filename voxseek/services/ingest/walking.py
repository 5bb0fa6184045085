"""Walking folders. Nothing here opens a file."""

# Paths are bytes here, as the archive stores them.
# ruff: noqa: PTH110, PTH111, PTH114, PTH116, PTH118, PTH119

import os
import re
import stat
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from voxseek.errors import InvalidInput
from voxseek.services.shared.local_files import File, file_from

# Hidden folders, and the bins, snapshots and thumbnails of Windows, macOS and file servers.
_PASSED_OVER = re.compile(
    rb"\..*|RECYCLE[RD]|(?i:"
    rb"[$#@~](recycle([. _]?bin)?|(recently-)?snapsho?ts?|sharesnap|trash|eadir|__thumb|gmt-[-.\d]+)"
    rb"|recycle bin|trashbox|network trash folder|system volume information|dfsrprivate|lost\+found|__macosx"
    rb")",
    re.DOTALL,
)


class LeftOut(NamedTuple):
    path: bytes
    reason: str
    failed: bool  # False for what is no audio, or is left out on purpose
    file: File | None = None  # of a verdict on the content, which holds until the file changes


def real_roots(paths: Sequence[str | os.PathLike[str]]) -> list[Path]:
    """One spelling for each path, so that a file has the same one however it was asked for."""
    if not paths or any(not os.fspath(path) or "\0" in os.fspath(path) for path in paths):
        raise InvalidInput("Name the files or folders to index.")
    return sorted({Path(os.path.realpath(os.path.expanduser(path))) for path in paths})


def inside(folders: Collection[bytes]) -> Callable[[bytes], bool]:
    """A test for being one of these paths, or below one."""
    separator = os.fsencode(os.sep)
    bare = {folder.rstrip(separator) for folder in folders}

    def test(path: bytes) -> bool:
        while path and path not in bare:
            path = path.rpartition(separator)[0]
        return path in bare

    return test


def walk(roots: Sequence[Path], *, own: Collection[Path]) -> Iterator[File | LeftOut]:
    """Each file once, in order of name. `own` is what the archive itself keeps on disk.

    Links are followed last, so a file goes by a link's path only if it has no other under the roots.
    """
    is_own = inside([os.fsencode(os.path.realpath(path)) for path in own])
    waiting = [(os.fsencode(root), os.fsencode(root)) for root in reversed(roots)]
    asked = {path for path, _ in waiting}
    links: deque[bytes] = deque()
    met: set[bytes] = set()
    while waiting or links:
        path, real = waiting.pop() if waiting else (links[0], os.path.realpath(links.popleft()))
        if real in met:
            continue
        met.add(real)
        if is_own(real):
            continue
        try:
            facts = os.stat(path)
            if stat.S_ISREG(facts.st_mode):
                yield file_from(path, facts)
            elif not stat.S_ISDIR(facts.st_mode):
                yield LeftOut(path, "It is a pipe, socket or device, not a file.", False)
            elif _PASSED_OVER.fullmatch(os.path.basename(path)) and path not in asked:
                # These would bring back deleted files or multiply them.
                met.discard(real)
                yield LeftOut(path, "The folder is hidden, a bin or a snapshot. Name it to index it.", False)
            else:
                with os.scandir(path) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
                links.extend(entry.path for entry in entries if entry.is_symlink())
                waiting += [
                    (entry.path, os.path.join(real, entry.name))
                    for entry in reversed(entries)
                    if not entry.is_symlink()
                ]
        except OSError as error:
            if os.path.islink(path) and not os.path.exists(path):
                yield LeftOut(path, "The link leads nowhere.", False)
            else:
                yield unreadable(path, error)


def unreadable(path: bytes, error: OSError) -> LeftOut:
    return LeftOut(path, f"It cannot be read: {error.strerror}.", True)
