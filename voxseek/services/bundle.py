"""The services of one archive."""

from voxseek.services.admin.access import Access
from voxseek.services.admin.backup import Backups
from voxseek.services.admin.erasure import Erasures
from voxseek.services.admin.operations import Operations
from voxseek.services.ingest.catalogue import Catalogue
from voxseek.services.ingest.importing import Imports
from voxseek.services.ingest.recordings import RecordingService
from voxseek.services.ingest.refusals import Refusals
from voxseek.services.people.recurring import RecurringPeople
from voxseek.services.people.review import Reviews
from voxseek.services.people.speakers import Speakers
from voxseek.services.reports.exporting import Exports
from voxseek.services.reports.totals import Totals
from voxseek.services.search.service import Searches
from voxseek.services.shared.core import Opener
from voxseek.services.transcripts.service import Transcripts
from voxseek.services.turns.service import TurnService
from voxseek.settings import Settings


class Services:
    """`Archive` hands its operations to these. The API and the workers find their plumbing here too."""

    def __init__(self, settings: Settings, *, serving: bool) -> None:
        self.opener = opener = Opener(settings, serving=serving)
        self.recordings = RecordingService(opener)
        self.catalogue = Catalogue(opener)
        self.imports = Imports(opener)
        self.refusals = Refusals(opener)
        self.turns = TurnService(opener)
        self.transcripts = Transcripts(opener)
        self.searches = Searches(opener)
        self.recurring = RecurringPeople(opener)
        self.reviews = Reviews(opener)
        self.speakers = Speakers(opener)
        self.totals = Totals(opener)
        self.exports = Exports(opener, self.searches)
        self.erasures = Erasures(opener)
        self.access = Access(opener)
        self.operations = Operations(opener)
        self.backups = Backups(opener)
