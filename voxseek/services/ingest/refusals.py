"""Keeping, listing and dismissing the files that uploads and imports refused."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version

from voxseek.common import limits
from voxseek.errors import NotFound, TooLarge, TooLong, Unavailable, UnreadableAudio, VoxseekError
from voxseek.inputs import Paging
from voxseek.results import Dismissed, Refusal, RefusalPage
from voxseek.services.ingest.walking import LeftOut, inside
from voxseek.services.shared.core import Core, Service
from voxseek.services.shared.local_files import File, base_name
from voxseek.services.shared.present import moment, path_text
from voxseek.store import refusals


class Refusals(Service):
    def refusals(self, *, cursor: str | None = None, limit: int = 100) -> RefusalPage:
        with self._core.database.read() as connection:
            rows, following = refusals.listed(connection, Paging.checked(cursor=cursor, limit=limit))
        found = [
            Refusal(
                id=str(row.key),
                name=row.name,
                path=row.path and path_text(row.path),
                cause=row.cause,
                time=moment(row.at),
            )
            for row in rows
        ]
        return RefusalPage(refusals=found, next=following)

    def dismiss_refusal(self, refusal_id: str) -> None:
        is_key = refusal_id.isascii() and refusal_id.isdigit() and len(refusal_id) <= 18
        with self._core.database.write() as connection:
            if not (is_key and refusals.dismiss(connection, int(refusal_id))):
                raise NotFound(f"There is no refusal with the id {refusal_id!r}.")

    def dismiss_refusals(self) -> Dismissed:
        with self._core.database.write() as connection:
            return Dismissed(refusals=refusals.dismiss(connection, None))

    def note(self, name: str | None, error: VoxseekError) -> None:
        """Keep the cause for an upload that was refused before it had arrived."""
        note_refusal(self._core, name, error)


@contextmanager
def noting_refusal(core: Core, name: str | None) -> Iterator[None]:
    """Keep the cause if an upload is refused for what it is."""
    try:
        yield
    except (UnreadableAudio, TooLarge, TooLong) as error:
        note_refusal(core, name, error)
        raise


def note_refusal(core: Core, name: str | None, error: VoxseekError) -> None:
    name = (name or "(no name)").replace("\0", "")[: limits.NAME_LENGTH]
    with suppress(Unavailable), core.database.write() as connection:
        refusals.remove_upload(connection, name)
        refusals.add(connection, [{"name": name, "cause": str(error), "failed": True, "listed": True}])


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
