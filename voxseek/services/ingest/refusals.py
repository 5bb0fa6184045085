"""Keeping, listing and dismissing the files that uploads and imports refused."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from voxseek.common import limits
from voxseek.errors import NotFound, TooLarge, TooLong, Unavailable, UnreadableAudio, VoxseekError
from voxseek.inputs import Paging
from voxseek.results import Dismissed, Refusal, RefusalPage
from voxseek.services.shared.core import Core, Service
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
