"""Files by the path that the archive stores: as the file system spells it, or an object's s3:// URL."""

# ruff: noqa: PTH111, PTH116, PTH208

import os
import stat
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from voxseek.common.urls import URL_START
from voxseek.errors import InvalidInput
from voxseek.files import s3
from voxseek.files.objects import S3Object, SeekIndex

Readable = Path | S3Object

_SCHEME, _SEPARATOR = s3.SCHEME.encode(), os.fsencode(os.sep)


class File(NamedTuple):
    path: bytes
    size: int
    changed: int  # modification time in nanoseconds


def is_object(path: bytes) -> bool:
    return path.startswith(_SCHEME)


def real_path(given: str | os.PathLike[str]) -> bytes:
    """One spelling for each path, so that a file has the same one however it was asked for."""
    text = os.fspath(given)
    if not (url := URL_START.match(text)):
        return os.fsencode(os.path.realpath(os.path.expanduser(text)))
    if url[0].lower() != s3.SCHEME:
        raise InvalidInput(f"{url[0]} cannot be read. Name a folder, or a bucket as s3://BUCKET/PREFIX.")
    bucket, key = s3.split(s3.SCHEME + text[url.end() :])
    return f"{s3.SCHEME}{bucket}/{key}".encode()


def file_from(path: bytes, facts: os.stat_result) -> File:
    return File(path, facts.st_size, max(-(2**63), min(facts.st_mtime_ns, 2**63 - 1)))


def object_file(listed: s3.Listed) -> File:
    return File(listed.url.encode(), listed.size, listed.changed)


def file_at(path: bytes) -> File | None:
    """None unless a file can be read there. It is not opened. A store that does not say raises."""
    if is_object(path):
        listed = s3.find(path.decode())
        return object_file(listed) if listed else None
    try:
        facts = os.stat(path)
    except OSError:
        return None
    return file_from(path, facts) if stat.S_ISREG(facts.st_mode) and os.access(path, os.R_OK) else None


def exists(path: bytes) -> bool:
    """Whether there is a file or folder, readable or not."""
    if not is_object(path):
        return os.path.lexists(path)
    is_whole_bucket = not s3.split(path.decode())[1]
    return bool(s3.first(as_prefix(path).decode()) or is_whole_bucket or file_at(path))


def names_in(folder: bytes) -> list[bytes]:
    """Takes the first part of `split`."""
    if is_object(folder):
        return [split(one.url.encode())[1] for one in s3.listing(folder.decode(), deep=False)]
    return os.listdir(folder)


def readable(file: File, seek_index: SeekIndex | None = None) -> Readable:
    """What a decoder opens."""
    if is_object(file.path):
        return S3Object(s3.Listed(file.path.decode(), file.size, file.changed), seek_index)
    return Path(os.fsdecode(file.path))


def split(path: bytes) -> tuple[bytes, bytes]:
    """The folder with its last separator, and the name."""
    folder, separator, name = path.rpartition(_separator(path))
    return folder + separator, name


def base_name(path: bytes) -> str:
    return split(path)[1].decode(errors="replace")


def as_prefix(folder: bytes) -> bytes:
    """What the paths in a folder start with."""
    return folder.removesuffix(_separator(folder)) + _separator(folder)


def inside(folders: Collection[bytes]) -> Callable[[bytes], bool]:
    """A test for being one of these paths, or below one."""
    same, prefixes = set(folders), set(map(as_prefix, folders))

    def test(path: bytes) -> bool:
        if path in same:
            return True
        separator, end = _separator(path), len(path)
        while (end := path.rfind(separator, 0, end)) >= 0:
            if path[: end + 1] in prefixes:
                return True
        return False

    return test


def _separator(path: bytes) -> bytes:
    return b"/" if path.startswith(_SCHEME) else _SEPARATOR
