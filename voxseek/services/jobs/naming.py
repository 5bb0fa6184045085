"""Label propagation: a name reaches the people of its samples, and every voice that they match."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from voxseek.scan.slots import RECORDED
from voxseek.services.jobs import linking
from voxseek.services.search import speaker_query
from voxseek.services.search.speaker_query import SpeakerQuery
from voxseek.services.shared.core import Core
from voxseek.services.shared.scan_indexes import View
from voxseek.store import jobs, people, state, voices
from voxseek.store.database import Connection, Row
from voxseek.store.jobs import Lane
from voxseek.store.people import Said

_FIRST_COUNT = 64
_LINKED_AT_ONCE = 2  # recordings whose voices lost their person, as by a rejection; more wait for the workers


def follow_names(core: Core) -> None:
    """Bring the people up to date with all that users have said, through whichever process."""
    with core.database.snapshot() as connection:
        archive = state.read(connection)
        if archive.names_followed == archive.speakers_revision:
            return
        said, named = people.said(connection), people.named_now_or_before(connection)
    before, loose = {person.speaker_key: person.said for person in named}, set[int]()
    if lapsed := [person for person in named if person.speaker_key and person.speaker_key not in said]:
        with core.database.write() as connection:
            for person in lapsed:
                if not people.said(connection, person.speaker_key):
                    people.name(connection, person.key, None, person.said)
    changed = [speaker for speaker in said if said[speaker] != before.get(speaker)]
    # Who lost a sample goes first, and so lets go of the voices that came with it.
    for speaker in sorted(changed, key=lambda one: not _lost_a_sample(before.get(one), said[one])):
        loose |= _gather(core, speaker, said[speaker])
    for person in (person for person in named if person.speaker_key not in said):
        loose |= _disband(core, person.key)
    with core.database.write(durable=False) as connection:
        state.change(connection, names_followed=archive.speakers_revision)
    for key in sorted(loose) if len(loose) <= _LINKED_AT_ONCE else ():
        links = linking.find(core, key)
        with core.database.write(durable=False) as connection:
            linking.store(links, connection)


def matches(view: View, wanted: SpeakerQuery, least: float) -> dict[int, float]:
    """By slot, the score of every voice of a recording that scores at least so high."""
    if view.model_id not in wanted.samples:
        return {}
    allowed, count = view.slots.attribute("role") == RECORDED, _FIRST_COUNT
    while (near := (ranking := wanted.rank(view, allowed, count)).scores >= least).sum() == count:
        count *= 8
    return dict(zip(ranking.slots[near].tolist(), ranking.scores[near].tolist(), strict=True))


def _matching(core: Core, views: Sequence[View], wanted: SpeakerQuery) -> Iterator[tuple[float, Row]]:
    for view in views:
        scores = matches(view, wanted, linking.match_score(views))
        with core.database.read() as connection:
            rows = voices.names_in_slots(connection, view.model_id, list(scores), view.state.revision)
        yield from ((scores[row.slot], row) for row in rows)


def query_of(core: Core, views: Sequence[View], speaker_key: int) -> SpeakerQuery:
    return speaker_query.from_voices(core, views, speaker_query.samples_of(core, speaker_key))


def _lost_a_sample(before: Said | None, now: Said) -> bool:
    return bool(before and set(before["confirmed"]) - set(now["confirmed"]))


def _gather(core: Core, speaker_key: int, said: Said) -> set[int]:
    """Make one person of the speaker's voices. Returns the recordings that have voices to link again."""
    views = core.scan_indexes.views()
    found = list(_matching(core, views, query_of(core, views, speaker_key)))
    scores = {row.key: score for score, row in found}
    contested = defaultdict(list)
    for _, row in found:
        if row.suggested_speaker_key not in (None, speaker_key) and not row.speaker:
            contested[row.suggested_speaker_key].append(row)
    for rival_key, rows in contested.items():
        rival = query_of(core, views, rival_key)
        for view in views:
            keys = {row.slot: row.key for row in rows if row.model_id == view.model_id}
            for slot, (score, _) in rival.chances(view, list(keys)).items():
                if score >= scores[keys[slot]]:
                    del scores[keys[slot]]
    with core.database.write() as connection:
        if people.said(connection, speaker_key).get(speaker_key) != said:
            return set()  # Whoever changed it follows that.
        recorded = voices.recorded_among(connection, said["confirmed"])
        return _store(connection, speaker_key, said, scores | dict.fromkeys(recorded, math.inf))


def _store(connection: Connection, speaker_key: int, said: Said, scores: Mapping[int, float]) -> set[int]:
    own, found = people.of_speaker(connection, speaker_key), people.as_members(connection, list(scores))
    absorbed = _absorbed(connection, said, found)
    whole = [person.key for person in ([own] if own else []) + absorbed]
    members = {voice.key: voice for voice in people.members(connection, whole)}
    # Any voice that the samples do not match may have come with the sample that is gone.
    doubted = own.key if own and _lost_a_sample(own.said, said) else None
    candidates = found + [
        row for row in members.values() if row.key not in scores and row.person_key != doubted
    ]
    rejected, taken, kept = people.rejected_airings(connection, speaker_key), set(), []
    for voice in sorted(candidates, key=lambda row: -scores.get(row.key, -math.inf)):
        place = (voice.recording_key, voice.channel)
        unopposed = not (voice.confirmed_as or voice.airing in rejected or place in taken)
        if voice.confirmed_as == speaker_key or unopposed:
            kept.append(voice)
            taken.add(place)
    key = whole[0] if whole else people.add(connection)
    loose = _release(connection, [members[one] for one in members.keys() - {voice.key for voice in kept}])
    people.name(connection, key, speaker_key, said)
    people.assign(connection, [voice.key for voice in kept if voice.person_key != key], key)
    for other in whole[1:]:
        people.merge(connection, other, key)
    donors = {voice.person_key for voice in kept}
    people.recount(connection, donors | {key})
    people.drop_empty(connection, donors)
    return loose


def _absorbed(connection: Connection, said: Said, found: Sequence[Row]) -> list[Row]:
    """The people without a name who hold a sample, or most of whose voices match. The largest comes first."""
    samples, matched = (
        set(said["confirmed"]),
        Counter(voice.person_key for voice in found if voice.person_key),
    )
    holders = {voice.person_key for voice in found if voice.key in samples}
    for former in people.named_now_or_before(connection):  # A clip is no person's voice.
        if not former.speaker_key and samples.intersection(former.said["confirmed"]):
            holders.add(former.key)
    unnamed = [
        person
        for key in holders.union(matched) - {None}
        if (person := people.find(connection, key)) and not person.speaker_key
        if key in holders or 2 * matched[key] > person.recordings
    ]
    return sorted(unnamed, key=lambda person: (-person.recordings, person.key))


def _disband(core: Core, person_key: int) -> set[int]:
    """Of a person who lost their name, keep together only what their prints bear out."""
    with core.database.snapshot() as connection:
        person, longest = people.find(connection, person_key), voices.of_person(connection, person_key, 1)
    if not person or person.speaker_key or not person.said:
        return set()
    alike = None
    if longest and len(person.said["confirmed"]) > 1:  # Several samples may have joined several people.
        views = core.scan_indexes.views()
        found = _matching(core, views, speaker_query.from_voices(core, views, longest))
        alike = {longest[0].key} | {row.key for _, row in found}
    with core.database.write() as connection:
        if people.find(connection, person_key) != person:
            return set()
        people.name(connection, person.key, None, None)
        members = people.members(connection, [person.key]) if alike else []
        loose = _release(connection, [voice for voice in members if alike and voice.key not in alike])
        people.recount(connection, [person.key])
        people.drop_empty(connection, [person.key])
        return loose


def _release(connection: Connection, members: Sequence[Row]) -> set[int]:
    people.assign(connection, [voice.key for voice in members], None)
    recording_keys = {voice.recording_key for voice in members}
    jobs.enqueue(connection, Lane.BULK_LINK, sorted(recording_keys))
    return recording_keys
