"""The files that one import leaves out."""

from collections.abc import Sequence
from importlib.metadata import version

from voxseek.files.paths import File, base_name, inside
from voxseek.services.ingest.walking import LeftOut
from voxseek.services.shared.core import Core
from voxseek.store import refusals


class FolderRefusals:
    """What one run leaves out. Verdicts on content are kept, so that the next run need not open the file."""

    def __init__(self, core: Core, roots: Sequence[bytes]) -> None:
        self._database, is_under = core.database, inside(roots)
        self._version = version("voxseek")  # A new one may read more formats.
        with core.database.snapshot() as connection:
            rows = refusals.sharing_prefix(connection, roots)
            self._earlier = {row.path: row for row in rows if is_under(row.path)}
        self.refused_before = set(self._earlier)
        self._saved = 0
        self.left_out: list[LeftOut] = []

    def repeat_if_unchanged(self, file: File) -> bool:
        earlier = self._earlier.get(file.path)
        if earlier is None or earlier.file_state != self._state(file):
            return False
        self.left_out.append(LeftOut(file.path, earlier.cause, earlier.failed, file))
        return True

    def leave_as_it_is(self, path: bytes) -> None:
        self._earlier.pop(path, None)

    def save(self) -> None:
        rows = {}
        for path, cause, failed, file in self.left_out[self._saved :]:
            if not (failed or file):
                continue
            earlier, state = self._earlier.pop(path, None), self._state(file)
            if earlier is None or (earlier.cause, earlier.file_state) != (cause, state):
                verdict = {"cause": cause, "file_state": state, "failed": failed, "listed": failed}
                rows[path] = {"name": base_name(path), "path": path, **verdict}
        self._saved = len(self.left_out)
        if rows:
            with self._database.write() as connection:
                refusals.remove_files(connection, list(rows))
                refusals.add(connection, list(rows.values()))

    def finish(self) -> None:
        """After the walk: what was refused before and is not now has been indexed, or is gone."""
        self.save()
        if self._earlier:
            with self._database.write() as connection:
                refusals.remove_files(connection, list(self._earlier))

    def _state(self, file: File | None) -> str | None:
        return f"{self._version} {file.size} {file.changed}" if file else None
