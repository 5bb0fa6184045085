"""Listing recordings and the labels in use, and setting labels and dates on all that a filter finds."""

from typing import Unpack

from voxseek.common import metadata
from voxseek.errors import InvalidInput
from voxseek.inputs import BulkUpdate, BulkUpdateOptions, Listing, ListingOptions, MetadataQuery, checked_name
from voxseek.results import Affected, MetadataInUse, MetadataUse, Recording, RecordingPage
from voxseek.services.shared import present
from voxseek.services.shared.core import Service
from voxseek.store import audit, recordings, tags
from voxseek.store.database import Row, batches

_BATCH = 200  # recordings in a transaction, so that other writers get their turn


class Catalogue(Service):
    def recording(self, recording_id: str) -> Recording:
        with self._core.database.snapshot() as connection:
            return present.recordings(connection, [recordings.get(connection, checked_name(recording_id))])[0]

    def recordings(self, **options: Unpack[ListingOptions]) -> RecordingPage:
        listing = Listing.checked(**options)
        with self._core.database.snapshot() as connection:
            rows, cursor = recordings.listed(connection, listing)
            undated = recordings.count_undated(connection, listing)
            return RecordingPage(
                recordings=present.recordings(connection, rows), next=cursor, undated=undated
            )

    def metadata_in_use(
        self, key: str | None = None, *, part: str | None = None, limit: int = 20
    ) -> MetadataInUse:
        asked = MetadataQuery.checked(key=key, part=part, limit=limit)
        with self._core.database.read() as connection:
            rows = tags.most_used(connection, asked.key, asked.part, asked.limit + 1)
        shown = sorted(rows[: asked.limit], key=lambda row: (-row.recordings, row.folded))
        return MetadataInUse(
            suggestions=[MetadataUse(text=row.text, recordings=row.recordings) for row in shown],
            more=len(rows) > asked.limit,
        )

    def update_matching(self, **options: Unpack[BulkUpdateOptions]) -> Affected:
        asked, database = BulkUpdate.checked(**options), self._core.database
        if not (asked.narrows or asked.name or asked.status or asked.offline is not None):
            raise InvalidInput("Give a filter: metadata, contains, after, before, name, status or offline.")
        if asked.recorded_at is None and not (asked.set or asked.add or asked.remove):
            raise InvalidInput("Give a change: recorded_at, set, add or remove.")
        with database.snapshot() as connection:
            found = {}
            for row in recordings.descriptions(connection, asked):
                _metadata(row, asked)  # So that a limit stops the change before it starts.
                found[row.key] = row.id
            undated = recordings.count_undated(connection, asked)
        for keys in batches([] if asked.dry_run else list(found), _BATCH):
            with database.write() as connection:
                rows = recordings.descriptions_of(connection, keys)
                described = [(row, _metadata(row, asked)) for row in rows]
                changed = recordings.describe_all(connection, described, asked.recorded_at)
                audit.record(connection, "update", *(f"recording {found[key]}" for key in changed))
        ids = list(found.values())
        return Affected(recordings=len(ids), ids=ids[:1000], dry_run=asked.dry_run, undated=undated)


def _metadata(recording: Row, asked: BulkUpdate) -> dict[str, metadata.Values]:
    try:
        return metadata.changed(recording.metadata, asked.set, asked.add, asked.remove)
    except InvalidInput as error:
        raise InvalidInput(f"Recording {recording.id} would go past a limit. {error}") from None
