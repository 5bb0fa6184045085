from datetime import UTC, datetime
from random import Random

import pytest

from voxseek import Archive
from voxseek.common.metadata import folded
from voxseek.store import recordings, state

WORDS = ["News", "Été", "E\u0301te\u0301", 'a "b" OR', "100%_", "Straße", "東京都", "c*:^d", "{x,y}\\"]
PARTS = [
    "NEWS",
    "été",
    '"b" or',
    "0%_",
    "%",
    "STRASSE",
    "東京",
    "東京都",
    "*:^",
    "{x,y}\\",
    "news news",
    "zebra",
]


def moment(year):
    return datetime(year, 6, 1, tzinfo=UTC).timestamp()


@pytest.fixture
def stored(archive, monkeypatch):
    """The name and date of each recording by id, after additions, changes and removals in many blocks."""
    monkeypatch.setattr(recordings, "_WALKED", 3)
    random, keys = Random(0), []

    def description():
        date = random.choice([None, *map(moment, range(2000, 2006))])
        return {"name": " ".join(random.choices(WORDS, k=2)), "recorded_at": date}

    with archive.services.opener.open().database.write() as connection:
        recordings.add(connection, [{"name": "News", "digest": "", "is_sample": True}])
        for _ in range(20):
            keys += recordings.add(connection, [description() | {"digest": ""} for _ in range(5)])
            state.new_keys(connection, random.randrange(20_000))
        for key in keys[::3]:
            recordings.update(connection, key, **description())
        for first, date in ((1, ""), (2, datetime(2003, 6, 1, tzinfo=UTC))):
            rows = recordings.descriptions_of(connection, keys[first::11])
            recordings.describe_all(connection, [(row, {}) for row in rows], date)
        recordings.remove(connection, keys[::7])
    return archive.recordings(limit=100).recordings


def ids_by_pages(archive, **options):
    pages = [archive.recordings(limit=4, **options)]
    while pages[-1].next:
        pages.append(archive.recordings(limit=4, cursor=pages[-1].next, **options))
    return [one.id for page in pages for one in page.recordings], pages[0].undated


def test_pages_by_name_are_those_of_a_scan(archive, stored):
    for number, part in enumerate(PARTS):
        wanted = [one.id for one in stored if folded(part) in folded(one.name)]
        assert wanted or part == "zebra"
        newest_first = bool(number % 2)
        found, _ = ids_by_pages(archive, name=part, newest_first=newest_first)
        assert found == (wanted[::-1] if newest_first else wanted), part


@pytest.mark.parametrize("name", [None, "news"])
def test_pages_by_date_and_the_count_of_undated_are_those_of_a_scan(archive, stored, name):
    named = [one for one in stored if (name or "") in folded(one.name)]
    undated = sum(one.recorded_at is None for one in named)
    for first, end in ((2000, 2010), (2003, 2004), (2020, 2021)):
        wanted = [one.id for one in named if one.recorded_at and first <= one.recorded_at.year < end]
        options = {"name": name, "after": f"{first}-01-01", "before": f"{end}-01-01"}
        assert ids_by_pages(archive, **options) == (wanted, undated)
        assert ids_by_pages(archive, newest_first=True, **options) == (wanted[::-1], undated)


def test_compaction_leaves_no_trigram_of_an_erased_name(tmp_path):
    with Archive(tmp_path) as archive:
        with archive.create().services.opener.open().database.write() as connection:
            recordings.add(connection, [{"id": "gone", "name": "東京都", "digest": ""}])
        archive.erase("gone")
        archive.compact()
    assert "東京都".encode() not in (tmp_path / "voxseek.db").read_bytes()
