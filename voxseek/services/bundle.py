"""The services of one archive. Each is imported when first used: numba and PyAV take long to load."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from voxseek.common.lazy import Lazy
from voxseek.services.shared.core import Opener
from voxseek.settings import Settings

if TYPE_CHECKING:
    from voxseek.services.admin.access import Access
    from voxseek.services.admin.backup import Backups
    from voxseek.services.admin.erasure import Erasures
    from voxseek.services.admin.operations import Operations
    from voxseek.services.admin.status import Statuses
    from voxseek.services.admin.webhook import Webhook
    from voxseek.services.ingest.auto_index import AutoIndex
    from voxseek.services.ingest.catalogue import Catalogue
    from voxseek.services.ingest.importing import Imports
    from voxseek.services.ingest.recordings import RecordingService
    from voxseek.services.ingest.refusals import Refusals
    from voxseek.services.people.directory import SpeakerDirectory
    from voxseek.services.people.recurring import RecurringPeople
    from voxseek.services.people.review import Reviews
    from voxseek.services.people.speakers import Speakers
    from voxseek.services.reports.exporting import Exports
    from voxseek.services.reports.totals import Totals
    from voxseek.services.search.service import Searches
    from voxseek.services.transcripts.service import Transcripts
    from voxseek.services.turns.listing import TurnListings
    from voxseek.services.turns.service import TurnService


def _service(path: str, *others: str) -> Lazy[Any]:
    return Lazy(f"{__package__}.{path}", "opener", *others)


class Services:
    """`Archive` hands its operations to these. The API and the workers find their plumbing here too."""

    recordings: Lazy[RecordingService] = _service("ingest.recordings:RecordingService")
    catalogue: Lazy[Catalogue] = _service("ingest.catalogue:Catalogue")
    imports: Lazy[Imports] = _service("ingest.importing:Imports")
    auto_index: Lazy[AutoIndex] = _service("ingest.auto_index:AutoIndex")
    refusals: Lazy[Refusals] = _service("ingest.refusals:Refusals")
    turns: Lazy[TurnService] = _service("turns.service:TurnService")
    transcripts: Lazy[Transcripts] = _service("transcripts.service:Transcripts")
    searches: Lazy[Searches] = _service("search.service:Searches")
    recurring: Lazy[RecurringPeople] = _service("people.recurring:RecurringPeople")
    reviews: Lazy[Reviews] = _service("people.review:Reviews")
    speakers: Lazy[Speakers] = _service("people.speakers:Speakers")
    totals: Lazy[Totals] = _service("reports.totals:Totals")
    exports: Lazy[Exports] = _service("reports.exporting:Exports", "searches")
    erasures: Lazy[Erasures] = _service("admin.erasure:Erasures")
    access: Lazy[Access] = _service("admin.access:Access")
    operations: Lazy[Operations] = _service("admin.operations:Operations")
    backups: Lazy[Backups] = _service("admin.backup:Backups")
    statuses: Lazy[Statuses] = _service("admin.status:Statuses")
    webhook: Lazy[Webhook] = _service("admin.webhook:Webhook")
    directory: Lazy[SpeakerDirectory] = _service("people.directory:SpeakerDirectory")
    turn_listings: Lazy[TurnListings] = _service("turns.listing:TurnListings")

    def __init__(self, settings: Settings, *, serving: bool) -> None:
        self.opener = Opener(settings, serving=serving)

    def load_all(self) -> None:
        """For a server, so that no request waits for an import."""
        for name in Services.__annotations__:
            getattr(self, name)
