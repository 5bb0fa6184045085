"""Walking folders and buckets. Nothing here opens a file."""

# Paths are bytes here, as the archive stores them.
# ruff: noqa: PTH110, PTH114, PTH116, PTH118, PTH119

import os
import re
import stat
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from voxseek.errors import InvalidInput
from voxseek.files.paths import File, as_prefix, file_from, inside, is_object, real_path
from voxseek.services.ingest.survey import Survey

# Hidden folders, and the bins, snapshots and thumbnails of Windows, macOS and file servers.
_PASSED_OVER = re.compile(
    rb"\..*|RECYCLE[RD]|(?i:"
    rb"[$#@~](recycle([. _]?bin)?|(recently-)?snapsho?ts?|sharesnap|trash|eadir|__thumb|gmt-[-.\d]+)"
    rb"|recycle bin|trashbox|network trash folder|system volume information|dfsrprivate|lost\+found|__macosx"
    rb")",
    re.DOTALL,
)
_HIDDEN = "The folder is hidden, a bin or a snapshot. Name it to index it."


class LeftOut(NamedTuple):
    path: bytes
    reason: str
    failed: bool  # False for what is no audio, or is left out on purpose
    file: File | None = None  # of a verdict on the content, which holds until the file changes


def real_roots(paths: Sequence[str | os.PathLike[str]]) -> list[bytes]:
    if not paths or any(not os.fspath(path) or "\0" in os.fspath(path) for path in paths):
        raise InvalidInput("Name the files or folders to index.")
    return sorted(set(map(real_path, paths)), key=lambda root: root.split(os.fsencode(os.sep)))


def walk(roots: Sequence[bytes], survey: Survey, *, own: Collection[bytes]) -> Iterator[File | LeftOut]:
    """Each file once, in order of name. `own` is what the archive itself keeps."""
    is_own = inside(own)
    yield from _in_folders([root for root in roots if not is_object(root)], is_own)
    yield from _in_buckets([root for root in roots if is_object(root)], is_own, survey)


def _in_buckets(
    roots: Sequence[bytes], is_own: Callable[[bytes], bool], survey: Survey
) -> Iterator[File | LeftOut]:
    met: set[bytes] = set()
    asked = set(map(as_prefix, roots))
    for root in roots:
        for file in survey.objects_under(root):
            folder = _passed_over(file.path, as_prefix(root))
            found = LeftOut(folder, _HIDDEN, False) if folder else file
            if not (found.path in met or is_own(file.path) or (folder and folder + b"/" in asked)):
                met.add(found.path)
                yield found


def _passed_over(path: bytes, prefix: bytes) -> bytes | None:
    """The first folder below the prefix that is passed over."""
    for name in path[len(prefix) :].split(b"/")[:-1]:
        if name not in (b".", b"..") and _PASSED_OVER.fullmatch(name):
            return prefix + name
        prefix += name + b"/"
    return None


def _in_folders(roots: Sequence[bytes], is_own: Callable[[bytes], bool]) -> Iterator[File | LeftOut]:
    """Links are followed last, so a file goes by a link's path only if it has no other under the roots."""
    waiting = [(root, root) for root in reversed(roots)]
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
                yield LeftOut(path, _HIDDEN, False)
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
