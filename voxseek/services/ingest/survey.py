"""What one import knows of files. A prefix that it has listed answers for every object below it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import TypeVar

from voxseek.files import s3
from voxseek.files.paths import File, as_prefix, file_at, inside, is_object, names_in, object_file, split

T = TypeVar("T")


class Survey:
    def __init__(self) -> None:
        self._folders: defaultdict[bytes, dict[bytes, File]] = defaultdict(dict)
        self._prefixes: list[bytes] = []
        self._is_listed = inside([])
        self._away: dict[str, str] = {}  # buckets, and why

    def objects_under(self, root: bytes) -> Iterator[File]:
        if file := file_at(root):
            yield file
        for file in map(object_file, s3.listing(as_prefix(root).decode())):
            folder, name = split(file.path)
            self._folders[folder][name] = file
            yield file
        self._prefixes.append(as_prefix(root))
        self._is_listed = inside(self._prefixes)

    def file_at(self, path: bytes) -> File | None:
        if self._prefixes and self._is_listed(path):
            folder, name = split(path)
            return self._folders[folder].get(name)
        return self._ask(file_at, path)

    def names_in(self, folder: bytes) -> list[bytes]:
        if self._is_listed(folder):
            return list(self._folders[folder])
        return self._ask(names_in, folder)

    def _ask(self, question: Callable[[bytes], T], path: bytes) -> T:
        """A store that is away is not asked again, since each request takes seconds to fail."""
        bucket = s3.split(path.decode())[0] if is_object(path) else ""
        if bucket not in self._away:
            try:
                return question(path)
            except s3.BucketUnavailable as error:
                self._away[bucket] = str(error)
        raise s3.BucketUnavailable(self._away[bucket])
