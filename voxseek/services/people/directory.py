"""Looking up and listing the named speakers."""

from voxseek.inputs import (
    SpeakerListing,
    checked_name,
)
from voxseek.results import Speaker, SpeakerPage
from voxseek.services.shared import present
from voxseek.services.shared.core import Service
from voxseek.store import speakers


class SpeakerDirectory(Service):
    def speaker(self, name: str) -> Speaker:
        with self._core.database.snapshot() as connection:
            return present.speakers(connection, [speakers.get(connection, checked_name(name))])[0]

    def id_of(self, name: str) -> str | None:
        with self._core.database.read() as connection:
            speaker = speakers.find(connection, checked_name(name))
        return None if speaker is None else str(speaker.key)

    def speakers(
        self, *, name: str | None = None, cursor: str | None = None, limit: int = 100
    ) -> SpeakerPage:
        listing = SpeakerListing.checked(name=name, cursor=cursor, limit=limit)
        with self._core.database.snapshot() as connection:
            rows, cursor = speakers.listed(connection, listing)
            return SpeakerPage(speakers=present.speakers(connection, rows), next=cursor)
