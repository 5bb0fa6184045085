"""The people who recur in an archive, found without any sample."""

import heapq
import threading
from collections.abc import Sequence
from typing import Unpack
from weakref import WeakKeyDictionary

import numpy as np

from voxseek.common.arrays import Ints, Mask
from voxseek.errors import TooLarge
from voxseek.inputs import Recurrence, RecurringOptions
from voxseek.results import Person, Place, Recurring
from voxseek.scoring.grouping import Crowd, Names, Source
from voxseek.services.shared import present
from voxseek.services.shared.airings import fold
from voxseek.services.shared.core import Core, Service
from voxseek.services.shared.scan_indexes import View
from voxseek.store import crowd, voices
from voxseek.store.database import Row

MOST_VOICES = 300_000  # The time grows with their square.

_one_at_a_time = threading.Lock()
_latest: WeakKeyDictionary[Core, "_Census"] = WeakKeyDictionary()


class _Census:
    """Some voices of the archive at one revision, numbered through its views, and who they are."""

    def __init__(self, core: Core, views: Sequence[View], slots: Sequence[Ints]) -> None:
        self.views, self.slots = views, slots
        self.view_of = np.repeat(np.arange(len(views)), [len(some) for some in slots])
        self.slot_of = np.concatenate(slots)
        sources = [
            Source(view.slots, view.model.scorer, some) for view, some in zip(views, slots, strict=True)
        ]
        self.crowd = Crowd(sources, neural=core.settings.neural != "off")
        self.recordings, self.seconds = self.crowd.recordings, self.crowd.seconds
        self.talk: dict[bytes, float] = {}  # of some groups of voices, with rebroadcasts counted once

    def covers(self, views: Sequence[View], slots: Sequence[Ints]) -> bool:
        return [_identity(view) for view in views] == [_identity(view) for view in self.views] and all(
            map(np.array_equal, slots, self.slots)
        )

    def people(self, core: Core) -> tuple[Ints, dict[int, str]]:
        """Each voice's person, and the names of some of those."""
        with core.database.read() as connection:
            labels = crowd.labelled_slots(connection, self.views[0].state.revision)
        models = [self.views[number].model_id for number in self.view_of.tolist()]
        numbers = {
            place: voice for voice, place in enumerate(zip(models, self.slot_of.tolist(), strict=True))
        }
        names, speakers = Names(), dict[str, int]()
        for label in labels:
            if (voice := numbers.get((label.model_id, label.slot))) is not None:
                speaker = speakers.setdefault(label.name, len(speakers))
                if label.confirmed:
                    names.confirmed[voice] = speaker
                else:
                    names.rejected.append((voice, speaker))
        people, called = self.crowd.named_people(names), list(speakers)
        return people, {int(people[voice]): called[speaker] for voice, speaker in names.confirmed.items()}

    def rows(self, core: Core, chosen: Ints) -> list[Row]:
        """Most talk first. A voice that was erased meanwhile is left out."""
        found: list[Row] = []
        with core.database.read() as connection:
            for number, view in enumerate(self.views):
                slots = self.slot_of[chosen[self.view_of[chosen] == number]].tolist()
                found += voices.in_slots(connection, view.model_id, slots, view.state.revision).values()
        return sorted(found, key=lambda row: (-row.seconds, row.key))

    def talk_of(self, core: Core, chosen: Ints) -> float:
        if (key := chosen.tobytes()) not in self.talk:
            rows = self.rows(core, chosen)
            self.talk[key] = round(sum(rows[airings[0]].seconds for airings in fold(core, rows)), 2)
        return self.talk[key]


class RecurringPeople(Service):
    def recurring(self, **options: Unpack[RecurringOptions]) -> Recurring:
        wanted, core = Recurrence.checked(**options), self._core
        with _one_at_a_time:
            views = core.scan_indexes.views()
            allowed = [core.filters.allowed(view, wanted) for view in views]
            undated = core.filters.count_undated(views, wanted)
            if not any(mask.any() for mask in allowed):
                return Recurring(people=[], total=0, undated=undated, engines=["ace"])
            census = _census(core, views, allowed)
            people, names = census.people(core)
            counted = np.concatenate(
                [
                    np.isin(some, np.flatnonzero(mask))
                    for some, mask in zip(census.slots, allowed, strict=True)
                ]
            )
            groups = _recurring(census, people, np.flatnonzero(counted), wanted.min_recordings)
            page = _most_talk(core, census, groups, wanted.offset + wanted.limit)[wanted.offset :]
            found = [_person(core, census, group, names.get(people[group[0]]), wanted) for group in page]
        core.read_log.record("search", "recurring people")
        return Recurring(
            people=[person for person in found if person.voices],
            total=len(groups),
            undated=undated,
            engines=["ace", "neural"] if census.crowd.neural else ["ace"],
        )


def _identity(view: View) -> tuple[object, ...]:
    return view.slots, view.state.revision


def _census(core: Core, views: Sequence[View], allowed: Sequence[Mask]) -> _Census:
    """Of the whole archive with its enrolled clips, or where that is too large, of what a filter allows."""
    slots = [np.flatnonzero(view.slots.attribute("role")) for view in views]
    if sum(map(len, slots)) > MOST_VOICES:
        slots = [np.flatnonzero(mask) for mask in allowed]
    if (count := sum(map(len, slots))) > MOST_VOICES:
        raise TooLarge(
            f"Grouping takes at most {MOST_VOICES:,} voices, not {count:,}. Narrow it by date or metadata."
        )
    if core not in _latest or not _latest[core].covers(views, slots):
        _latest[core] = _Census(core, views, slots)
    return _latest[core]


def _recurring(census: _Census, people: Ints, counted: Ints, min_recordings: int) -> list[Ints]:
    """The counted voices of each person who talks in enough recordings."""
    appearances = np.unique(np.stack([people[counted], census.recordings[counted]]), axis=1)[0]
    counted = counted[np.bincount(appearances)[people[counted]] >= min_recordings]
    counted = counted[np.argsort(people[counted], kind="stable")]
    return np.split(counted, np.flatnonzero(np.diff(people[counted])) + 1) if len(counted) else []


def _most_talk(core: Core, census: _Census, groups: Sequence[Ints], count: int) -> list[Ints]:
    """Folding rebroadcasts is slow and only lowers a talk time, so it is done for those who lead."""
    queue = [(-float(census.seconds[group].sum()), False, at) for at, group in enumerate(groups)]
    heapq.heapify(queue)
    best: list[Ints] = []
    while queue and len(best) < count:
        _, folded, at = heapq.heappop(queue)
        if folded:
            best.append(groups[at])
        else:
            heapq.heappush(queue, (-census.talk_of(core, groups[at]), True, at))
    return best


def _person(core: Core, census: _Census, group: Ints, name: str | None, wanted: Recurrence) -> Person:
    longest = group[np.argsort(-census.seconds[group], kind="stable")[: wanted.max_voices]]
    return Person(
        speaker=name,
        seconds=census.talk_of(core, group),
        recordings=len(np.unique(census.recordings[group])),
        voices=[Place(**present.place(row)) for row in census.rows(core, longest)],
    )
