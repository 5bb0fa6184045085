import csv
import io

import pytest

from tests.clips import clip
from voxseek.errors import InvalidInput


def fill(archive):
    """Takes an `Archive` or a `Client`."""
    archive.add(clip(0), id="year", recorded_at="1990", metadata={"topic": ["War", "Peace"], "box": "7"})
    archive.add(clip(0, 1), id="month", recorded_at="May 1990", metadata={"topic": ["War"], "box": "7"})
    archive.add(clip(1), id="day", recorded_at="1990-05-31", metadata={"topic": "Postwar art"})
    return archive


@pytest.fixture
def tapes(archive):
    return fill(archive)


def in_use(archive, *key, **options):
    return [(one.text, one.recordings) for one in archive.metadata_in_use(*key, **options).suggestions]


def test_an_erasure_spares_what_may_lie_outside_its_range(tapes):
    def erasable(**options):
        found = tapes.erase_matching(**options)
        return found.ids, found.undated

    assert erasable(before="1990-05-31T12:00") == ([], 3)
    assert erasable(before="1990-06") == (["month", "day"], 1)
    assert erasable(after="1990-05-02") == (["day"], 2)
    assert erasable(after="1990", before="1991") == (["year", "month", "day"], 0)
    for nothing in ({"metadata": {"topic": []}}, {"contains": {"topic": ""}}, {"contains": {}}):
        with pytest.raises(InvalidInput):
            tapes.erase_matching(dry_run=False, **nothing)

    assert in_use(tapes) == [("topic", 3), ("box", 2)]
    assert in_use(tapes, "topic", part="WAR") == [("War", 2), ("Postwar art", 1)]
    assert tapes.metadata_in_use("topic", limit=2).more
    tapes.erase_matching(dry_run=False, metadata={"topic": ["Peace", "War"]})
    assert (in_use(tapes), in_use(tapes, "topic")) == ([("topic", 1)], [("Postwar art", 1)])
    assert tapes.status().recordings["ready"] == 1


def test_labels_and_dates_are_set_on_all_that_a_filter_finds(tapes):
    before = tapes.recordings()
    change = {
        "add": {"topic": "Radio"},
        "remove": {"topic": "War"},
        "set": {"box": None},
        "recorded_at": 1985,
    }
    assert tapes.update_matching(metadata={"topic": "War"}, **change).ids == ["year", "month"]
    too_many = {"topic": list(map(str, range(99)))}
    for bad in ({"add": {"a": "b"}}, {"name": "x"}, {"after": "1900", "add": too_many}):
        with pytest.raises(InvalidInput):
            tapes.update_matching(dry_run=False, **bad)
    assert tapes.recordings() == before
    assert not tapes.search(clip(0), metadata={"topic": "Radio"}).hits

    tapes.update_matching(metadata={"topic": "War"}, dry_run=False, **change)
    hits = tapes.search(clip(0), metadata={"topic": "Radio"}, before="1986").hits
    assert {hit.recording_id: (hit.metadata, hit.date_precision) for hit in hits} == {
        "year": ({"topic": ["Peace", "Radio"]}, "year"),
        "month": ({"topic": "Radio"}, "year"),
    }
    assert tapes.recording("day") == before.recordings[2]
    audited = {entry.subject for entry in tapes.audit().entries if entry.action == "update"}
    assert audited == {"recording year", "recording month"}


def test_reports_and_exports_keep_precision_and_every_value(tapes):
    tapes.enrol("host", voice=[tapes.recording(id).voices[0].id for id in ("year", "month")])

    def groups(by):
        return [(row.group, row.recordings) for row in tapes.talk_time(by=by).rows]

    assert groups("month") == [("1990", 1), ("1990-05", 1)]
    assert groups("year") == [("1990", 2)]
    assert groups("meta.topic") == [("Peace", 1), ("War", 2)]
    assert [one.date_precision for one in tapes.appearances().appearances] == ["year", "month"]
    for export in (tapes.export_appearances(format="csv"), tapes.export_hits(clip(0), metadata={"box": "7"})):
        rows = csv.DictReader(io.StringIO(export.read().decode("utf-8-sig")))
        cells = {(row["recorded_at"], row["meta.topic"]) for row in rows}
        assert cells == {("1990", "War; Peace"), ("1990-05", "War")}
