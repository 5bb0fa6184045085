"""The scan cache never answers for a history that the database does not have, nor from damaged files."""

import shutil

import numpy as np
import pytest

from tests.clips import clip
from tests.services.conftest import names
from voxseek import Archive
from voxseek.store import tables
from voxseek.store.change_log import StaleCache
from voxseek.store.copying import copy_tables, migrated
from voxseek.store.database import database_url


def dump(archive, folder):
    """Returns a function that puts the database back as it is now, as restoring a dump does."""
    database, copy = archive.services.opener.open().database, migrated(database_url(None, folder))
    with database.snapshot() as source, copy.write(migrating=True) as target:
        copy_tables(source, target)

    def put_back():
        with copy.read() as source, archive.services.opener.open().database.write() as target:
            for table in reversed(tables.metadata.sorted_tables):
                target.execute(table.delete())
            copy_tables(source, target)
        copy.close()

    return put_back


def cached_prints(archive):
    return b"".join(path.read_bytes() for path in archive.settings.data.glob("cache/*/*-prints-*"))


@pytest.mark.parametrize(("then", "added"), [("restart", 1), ("go on", 2), ("delete the cache", 1)])
def test_a_database_that_was_put_back_and_went_on_has_its_own_prints(archive, tmp_path, then, added):
    archive.add(clip(2), name="C", metadata={"show": "news"})
    archive.search(clip(2))
    put_back = dump(archive, tmp_path / "dump")
    archive.add(clip(0), name="A", metadata={"show": "news"})
    assert names(archive.search(clip(0, 1), metadata={"show": "news"})) == ["A", "C"]
    print_of_a = archive.services.opener.open().scan_indexes.views()[0].slots.read(np.array([1])).prints
    put_back()
    if then == "restart":
        archive.close()
    elif then == "delete the cache":
        shutil.rmtree(archive.settings.data / "cache")
    for take in range(added):
        archive.add(clip(1, take), name="B")
    assert not any(hit.match for hit in archive.search(clip(0, 1)).hits)
    assert names(archive.search(clip(1, 5)))[0] == "B"
    assert names(archive.search(clip(1, 5), metadata={"show": "news"})) == ["C"]
    archive.services.operations.tidy()
    assert print_of_a.tobytes() not in cached_prints(archive)


def test_speakers_of_a_database_that_was_put_back_are_read_again(archive, tmp_path):
    voice = archive.add(clip(0)).voices[0].id
    put_back = dump(archive, tmp_path / "dump")
    for name in ("before", "after"):
        archive.enrol(name, voice=voice)
        assert archive.identify(clip(0, 1)).voices[0].candidates[0].name == name
        if name == "before":
            put_back()


@pytest.fixture
def small(tmp_path):
    with Archive(tmp_path / "data") as archive:
        for speaker in range(3):
            archive.add(clip(speaker), name=str(speaker))
        yield archive


def test_a_zeroed_file_is_rebuilt_before_the_next_search(small):
    expected = small.search(clip(1, 1)).hits
    for kind in ("*/*-prints-*", "*/*-attributes-*", "*/header", "*.npz"):
        for restart in (False, True):
            [path] = small.settings.data.glob(f"cache/{kind}")
            with path.open("r+b") as file:
                file.write(bytes(path.stat().st_size))
            if restart:
                small.close()
            assert small.search(clip(1, 1)).hits == expected


def swap_the_first_two_prints(archive):
    """With their checksums, so that only the database can tell."""
    [view] = archive.services.opener.open().scan_indexes.views()
    rows = view.slots.read(np.array([0, 1]))
    rows.prints[:] = rows.prints[::-1].copy()
    with view.slots.writing() as writer:
        writer.put(np.array([0, 1]), rows)
    return view


def test_voices_are_checked_against_the_database_but_an_erasure_is_no_damage(small):
    indexes = small.services.opener.open().scan_indexes
    view = swap_the_first_two_prints(small)
    with pytest.raises(StaleCache):
        indexes.voices_in(view, [0])
    [view] = indexes.views()
    small.erase(indexes.voices_in(view, [1])[1].recording_id)
    assert indexes.voices_in(indexes.views()[0], [1]) == {}
    small.add(clip(4))
    assert set(indexes.voices_in(view, [0, 1, 2])) == {0, 2}


def test_a_hit_whose_print_is_not_the_databases_is_never_returned(small):
    expected = small.search(clip(0, 1)).hits
    swap_the_first_two_prints(small)
    assert small.search(clip(0, 1)).hits == expected
