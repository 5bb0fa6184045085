"""The people of an archive, as linking has found them without any sample."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from voxseek.errors import NotFound
from voxseek.inputs import Recurrence, RecurringOptions, checked_name
from voxseek.results import Person, Place, Recurring
from voxseek.runtime.sandbox import InProcess
from voxseek.services.jobs.worker import Worker
from voxseek.services.shared import present
from voxseek.services.shared.core import Service
from voxseek.services.shared.talk_sums import sums_by, taken
from voxseek.store import jobs, people, recordings, recurring, state, voices
from voxseek.store.database import Connection, Row


class RecurringPeople(Service):
    def recurring(self, **options: Unpack[RecurringOptions]) -> Recurring:
        wanted, core = Recurrence.checked(**options), self._core
        self.catch_up()
        with core.database.snapshot() as connection:
            listed, total = (_filtered_page if wanted.narrows else _page)(connection, wanted)
            neural = state.read(connection).neural_id and self.settings.neural != "off"
            found = Recurring(
                people=listed,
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
            (person,) = _people(connection, [found.key], wanted.max_voices)
        self._core.read_log.record("search", f"person {person.id}")
        return person

    def catch_up(self) -> None:
        """A service has workers for this. Elsewhere, nobody else would link an upgraded archive."""
        if not self._opener.serving:
            Worker(self._core, InProcess()).link_all()


def _page(connection: Connection, wanted: Recurrence) -> tuple[list[Person], int]:
    keys, total = recurring.page(connection, wanted)
    return _people(connection, keys, wanted.max_voices), total


def _people(connection: Connection, keys: Sequence[int], max_voices: int) -> list[Person]:
    return [
        _person(row, row.seconds, row.recordings, voices.places_of_person(connection, row.key, max_voices))
        for row in recurring.with_keys(connection, keys)
    ]


def _filtered_page(connection: Connection, wanted: Recurrence) -> tuple[list[Person], int]:
    found = recurring.linked_columns(connection, wanted)
    longest_first = taken(found, np.lexsort((found["key"], -found["microseconds"], found["person_key"])))
    sums = sums_by(longest_first["person_key"], longest_first)
    recurs = np.flatnonzero(sums.recordings >= wanted.min_recordings)
    page = recurs[np.argsort(sums.seconds[recurs], kind="stable")][::-1][wanted.offset :][: wanted.limit]
    keys, listed = sums.groups[page], []
    firsts, ends = np.searchsorted(longest_first["person_key"], [keys, keys + 1])
    for row, at, first, end in zip(
        recurring.with_keys(connection, keys.tolist()), page, firsts, ends, strict=True
    ):
        own = voices.places(connection, longest_first["key"][first:end][: wanted.max_voices].tolist())
        listed.append(_person(row, sums.seconds[at], sums.recordings[at], own))
    return listed, len(recurs)


def _person(row: Row, seconds: float, recording_count: int, own: Sequence[Row]) -> Person:
    return Person(
        id=str(row.key),
        speaker=row.speaker,
        seconds=round(seconds, 2),
        recordings=recording_count,
        voices=[Place(**present.place(voice)) for voice in own],
    )
