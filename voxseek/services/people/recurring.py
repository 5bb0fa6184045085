"""The people of an archive, as linking has found them without any sample."""

from typing import Unpack

from voxseek.errors import NotFound
from voxseek.inputs import Recurrence, RecurringOptions, checked_name
from voxseek.results import Person, Place, Recurring
from voxseek.runtime.sandbox import InProcess
from voxseek.services.jobs.worker import Worker
from voxseek.services.shared import present
from voxseek.services.shared.core import Service
from voxseek.store import jobs, people, recordings, recurring, state, voices
from voxseek.store.database import Row


class RecurringPeople(Service):
    def recurring(self, **options: Unpack[RecurringOptions]) -> Recurring:
        wanted, core = Recurrence.checked(**options), self._core
        self.catch_up()
        with core.database.snapshot() as connection:
            among = recurring.narrowing(wanted)
            rows, total = recurring.page(connection, wanted)
            neural = state.read(connection).neural_id and self.settings.neural != "off"
            found = Recurring(
                people=[
                    _person(row, voices.of_person(connection, row.key, wanted.max_voices, among))
                    for row in rows
                ],
                total=total,
                undated=recordings.count_undated(connection, wanted),
                linking=any(jobs.has_at_least(connection, lane, 1) for lane in jobs.Lane),
                engines=["ace", "neural"] if neural else ["ace"],
            )
        core.read_log.record("search", "recurring people")
        return found

    def person(self, person_id: str, *, max_voices: int = 100) -> Person:
        person_id, wanted = checked_name(person_id), Recurrence.checked(max_voices=max_voices)
        is_key = person_id.isascii() and person_id.isdigit() and len(person_id) <= 18
        with self._core.database.snapshot() as connection:
            found = people.find(connection, int(person_id)) if is_key else None
            if not found or not found.recordings:
                raise NotFound(f"There is no person with the id {person_id!r}.")
            own = voices.of_person(connection, found.key, wanted.max_voices)
            person = _person(recurring.one(connection, found.key), own)
        self._core.read_log.record("search", f"person {person.id}")
        return person

    def catch_up(self) -> None:
        """A service has workers for this. Elsewhere, nobody else would link an upgraded archive."""
        if not self._opener.serving:
            Worker(self._core, InProcess()).link_all()


def _person(totals: Row, own: list[Row]) -> Person:
    return Person(
        id=str(totals.key),
        speaker=totals.speaker,
        seconds=round(totals.seconds, 2),
        recordings=totals.recordings,
        voices=[Place(**present.place(voice)) for voice in own],
    )
