"""The sums on columns, against plain loops over the appearances of random archives."""

import random
from collections import defaultdict
from itertools import permutations

import pytest

from voxseek.store import people, recordings, speakers, state, voices

DATES = [
    (None, None),
    (-31536000, "year"),
    (-0.5, None),
    (631152000, "year"),
    (631152000, "month"),
    (662687999.9999, None),
]
NAMES = ["Zoë", "ann", "Bo", "ignored"]


@pytest.fixture(params=range(2))
def appearances(archive, request):
    rng, core = random.Random(request.param), archive.services.opener.open()
    with core.database.write() as connection:
        keys = [speakers.get_or_add(connection, name).key for name in NAMES]
        speakers.update(connection, keys[-1], ignored=True)
        persons = {key: people.add(connection) for key in keys}
        for _ in range(30):
            date = dict(zip(("recorded_at", "date_precision"), rng.choice(DATES), strict=True))
            shows = rng.choice([{}, {"show": "b"}, {"show": ["a", "b"]}, {"other": "c"}])
            about = {"name": "", "digest": "", "status": "ready", "seconds": 100, "metadata": shows}
            (recording,) = recordings.add(connection, [about | date])
            for key in rng.choices(keys, k=rng.randint(1, 4)):
                seconds, airing = (
                    rng.randint(1, 400) / 4,
                    rng.choice([None, 10**6 + 10 * key + rng.randrange(3)]),
                )
                talk = {"channel": 0, "seconds": seconds, "segments": [(0, seconds)], "surest": []}
                linked = {"person_key": persons[key], "suggested_speaker_key": key, "airing_key": airing}
                voice = {"id": state.new_id(), "recording_key": recording, "print": b""} | talk | linked
                if airing and any(
                    one.airing_key == airing for one in voices.of_recordings(connection, [recording])
                ):
                    continue
                voices.add(connection, state.read(connection).model_id, [voice])
                if rng.random() < 0.3:
                    speakers.label(connection, key, voices.get(connection, voice["id"]), confirmed=True)
        own = voices.of_recordings(connection, list(recordings.ids_where(connection)))
    airings = {voice.id: voice.airing_key or voice.key for voice in own}
    return lambda **options: [
        (airings[one.voice_id], one) for one in archive.appearances(**options).appearances
    ]


def summed(found):
    counted = dict(reversed(found)).values()
    firsts = len({one.recording_id for one in counted})
    return {
        "seconds": sum(one.seconds for one in counted),
        "confirmed_seconds": sum(one.seconds for one in counted if one.confirmed),
        "recordings": firsts,
        "rebroadcasts": len({one.recording_id for _, one in found}) - firsts,
    }


def groups_of(one, by):
    if by == "meta.show":
        return list(one.metadata.get("show", [None]))
    length = 4 if "year" in (by, one.date_precision) else 7
    return [one.recorded_at.isoformat()[:length] if by and one.recorded_at else None]


CHOICES = [
    {},
    {"confirmed_only": True},
    {"after": "1970"},
    {"metadata": {"show": "none"}},
    {"speaker": ["ann", "ignored"]},
    {"speaker": ["ann", "Bo"], "together": True},
]


def test_totals_agree_with_appearances(archive, appearances):
    for options in CHOICES:
        for by in (None, "year", "month", "meta.show"):
            expected = defaultdict(list)
            for airing, one in appearances(**options):
                for group in groups_of(one, by):
                    expected[one.speaker, group].append((airing, one))
            found = archive.talk_time(by=by, **options)
            rows = {(row.pop("speaker"), row.pop("group")): row for row in found.model_dump()["rows"]}
            assert rows == {key: summed(own) for key, own in expected.items()}
            order = [total.speaker for total in found.totals]
            assert list(rows) == sorted(rows, key=lambda key: (order.index(key[0]), not key[1], key[1]))
            assert found.totals == archive.talk_time(**options).rows

    casts = defaultdict(lambda: defaultdict(list))
    for airing, one in appearances():
        casts[one.recording_id][one.speaker].append((airing, one))
    shared = defaultdict(list)
    for cast in casts.values():
        for one, other in permutations(cast, 2):
            shared[one, other] += cast[one]
    sums = {pair: summed(own) for pair, own in shared.items()}
    for options, wanted in [
        ({}, lambda one, other: one < other),
        ({"speaker": "ann"}, lambda one, _: one == "ann"),
    ]:
        pairs = [tuple(pair.model_dump().values()) for pair in archive.companions(**options).pairs]
        expected = [
            (*pair, max(own["recordings"], back["recordings"]), own["seconds"], back["seconds"])
            for pair, own in sums.items()
            if wanted(*pair) and (back := sums[pair[::-1]])
        ]
        assert pairs == sorted(expected, key=lambda row: (-row[2], -row[4], row))
        assert pairs

    # A filter that all pass is summed up at the request, and no filter is read from the people's rows.
    archive.update_matching(status="ready", add={"all": "yes"}, dry_run=False)
    for paging in ({}, {"offset": 1, "limit": 2}, {"min_recordings": 14}):
        stored, filtered = (
            archive.recurring(**paging, **options) for options in ({}, {"metadata": {"all": "yes"}})
        )
        for result in (stored, filtered):
            for person in result.people:
                person.voices.sort(key=lambda voice: (-voice.seconds, voice.voice_id))
        assert stored == filtered
