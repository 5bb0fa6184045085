"""Reading who speaks when."""

from typing import Unpack

from voxseek.inputs import (
    FilterOptions,
    Listing,
    checked_name,
)
from voxseek.results import TurnPage, Turns
from voxseek.services.shared.core import Service
from voxseek.services.shared.present_turns import turns_of
from voxseek.store import recordings


class TurnListings(Service):
    def turns(self, recording_id: str) -> Turns:
        with self._core.database.snapshot() as connection:
            return turns_of(connection, [recordings.get_indexed(connection, checked_name(recording_id))])[0]

    def all_turns(
        self, *, cursor: str | None = None, limit: int = 25, **options: Unpack[FilterOptions]
    ) -> TurnPage:
        listing = Listing.checked(status="ready", cursor=cursor, limit=limit, **options)
        with self._core.database.snapshot() as connection:
            rows, cursor = recordings.listed(connection, listing)
            return TurnPage(recordings=turns_of(connection, rows), next=cursor)
