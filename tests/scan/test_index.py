import os
import shutil
import subprocess
import sys
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.made_up_voices import random_rows
from voxseek.scan import contents, integrity
from voxseek.scan.contents import WIDTH
from voxseek.scan.cosine import CosineQuery
from voxseek.scan.index import ScanIndex
from voxseek.scan.mapped_files import Files
from voxseek.scan.slots import ATTRIBUTES, Rows

PRINT, SCAN, NEURAL = 40, 3, 12
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


class Leading:
    """A query that reads the scanned bytes as one number, so that rows and tiles can be compared."""

    def rough(self, tiles):
        return np.einsum("tbw,b->tw", tiles, np.float32([65536, 256, 1])).reshape(-1)

    def exact(self, prints):
        return prints[:, :SCAN] @ np.float32([65536, 256, 1])


def opened(folder, threads=2, print_bytes=PRINT):
    return ScanIndex(folder, print_bytes=print_bytes, scan_bytes=SCAN, neural_bytes=NEURAL, threads=threads)


def put(index, slots, revision):
    rows = random_rows(revision, len(slots), PRINT, NEURAL)
    with index.writing() as writer:
        writer.put(np.asarray(slots), rows)
        writer.advance(revision)
    return rows


def empty_rows(count):
    return Rows(
        np.zeros((count, PRINT), np.uint8), np.zeros((count, NEURAL), np.int8), np.zeros(count, ATTRIBUTES)
    )


def assert_holds(index, rows):
    count = len(rows.prints)
    found = index.read(np.arange(count))
    np.testing.assert_array_equal(found.prints, rows.prints)
    np.testing.assert_array_equal(found.neural, rows.neural)
    np.testing.assert_array_equal(found.attributes, rows.attributes)
    slots, scores = index.best_rough(Leading(), np.ones(count, bool), count)
    np.testing.assert_array_equal(slots, np.arange(count))
    np.testing.assert_array_equal(scores, Leading().exact(rows.prints))


def in_another_process(folder, code):
    preamble = "import sys; from tests.scan.test_index import *; index = opened(Path(sys.argv[1]))\n"
    command = [sys.executable, "-c", preamble + code, str(folder)]
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True)


edges = st.sampled_from([0, 1023, 1024, 1638, WIDTH - 1, WIDTH, 2 * WIDTH])
stretches = st.builds(range, edges, st.integers(0, 3 * WIDTH)).map(list)
changes = st.tuples(st.booleans(), stretches | st.lists(edges | st.integers(0, 3 * WIDTH), max_size=6))


@settings(deadline=None, max_examples=30)
@given(st.lists(st.lists(changes, max_size=3), max_size=4))
def test_any_changes_read_back_by_row_and_by_tile(batches):
    expected, length = empty_rows(3 * WIDTH + 1), 0
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(opened(Path(folder))) as index,
        closing(opened(Path(folder))) as reader,
    ):
        for revision, batch in enumerate(batches, 1):
            with index.writing() as writer:
                for clearing, slots in batch:
                    slots = np.array(slots, np.int64)
                    rows = (
                        empty_rows(len(slots)) if clearing else random_rows(length, len(slots), PRINT, NEURAL)
                    )
                    writer.clear(slots) if clearing else writer.put(slots, rows)
                    for name in ("prints", "neural", "attributes"):
                        getattr(expected, name)[slots] = getattr(rows, name)
                    length = max(length, slots.max(initial=-1) + 1)
                writer.advance(revision)
            assert (reader.revision, len(reader.attribute("role"))) == (revision, length)
            assert_holds(
                reader, Rows(expected.prints[:length], expected.neural[:length], expected.attributes[:length])
            )


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    return folder, put(opened(folder), range(70_000), 1)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("filtered", ["all", "scattered", "stretches", "few", "shorter", "longer", "none"])
def test_scans_agree_with_sorting(large, threads, filtered):
    (folder, rows), slots = large, np.arange(70_000)
    allowed = {
        "all": slots >= 0,
        "scattered": slots % 3 == 0,
        "stretches": slots // 5000 % 3 == 1,
        "few": slots % 999 == 0,
        "shorter": np.ones(30_001, bool),
        "longer": np.ones(80_000, bool),
        "none": slots < 0,
    }[filtered]
    index, inside = opened(folder, threads), np.flatnonzero(allowed[:70_000])
    scores = Leading().exact(rows.prints[inside])
    best = np.sort(inside[np.argsort(-scores, kind="stable")[:200]])
    np.testing.assert_array_equal(index.survivors(Leading(), allowed, 200), best)
    np.testing.assert_array_equal(index.exact(Leading(), inside[::-1]), scores[::-1])

    query = CosineQuery(np.random.default_rng(0).standard_normal(NEURAL, np.float32) * 1e-3)
    cosines = rows.neural[inside] @ query.embedding / np.linalg.norm(rows.neural[inside], axis=1)
    np.testing.assert_allclose(index.exact(query, inside), cosines, atol=1e-6)
    assert np.isin(inside[np.argsort(-cosines)[:20]], index.survivors(query, allowed, 2000)).all()


def test_attributes_are_contiguous_and_read_only(large):
    folder, rows = large
    index = opened(folder)
    for name in ATTRIBUTES.names:
        np.testing.assert_array_equal(index.attribute(name), rows.attributes[name])
        assert index.attribute(name).flags.c_contiguous
        assert not index.attribute(name).flags.writeable
    assert index.attribute("hash")[69_999] == zlib.crc32(rows.prints[69_999])


def test_reading_a_new_scan_index_makes_nothing(tmp_path):
    index, allowed = opened(tmp_path / "cache"), np.ones(3, bool)
    assert index.revision == len(index.attribute("role")) == 0
    assert len(index.survivors(Leading(), allowed, 2)) == len(index.best_rough(Leading(), allowed, 2)[0]) == 0
    assert len(index.survivors(CosineQuery(np.ones(NEURAL, np.float32)), allowed, 2)) == 0
    assert not index.read(np.array([7])).prints.any()
    assert not (tmp_path / "cache").exists()


def test_clearing_leaves_no_byte_behind(tmp_path):
    index = opened(tmp_path)
    put(index, range(900), 1)
    put(index, range(900, 5000), 2)
    with index.writing() as writer:
        writer.clear(np.arange(5000))
    assert [path.name for path in tmp_path.iterdir() if any(path.read_bytes())] == ["header"]


@posix_only
def test_a_small_scan_index_is_small_and_private(tmp_path):
    put(opened(tmp_path / "cache"), range(10), 1)
    files = [path.stat() for path in (tmp_path / "cache").iterdir()]
    assert sum(file.st_size for file in files) < 200_000
    assert not any(entry.st_mode & 0o077 for entry in [*files, (tmp_path / "cache").stat()])


def test_one_voice_writes_one_row_or_one_tile(tmp_path, monkeypatch):
    index, written, write = opened(tmp_path), [], Files.write
    put(index, range(50_000), 1)
    monkeypatch.setattr(Files, "write", lambda *args: (written.append(args[3].nbytes), write(*args)))
    put(index, [50_000], 2)
    assert 0 < sum(written) < 100
    with index.writing() as writer:
        writer.clear(np.array([5]))
    assert sum(written) < 200 + (SCAN + NEURAL // 4) * WIDTH


@pytest.mark.parametrize("kind", ["header", "*prints-1", "*neural-0", "*tiles-0", "*attributes*"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: os.truncate(path, 9)])
def test_a_damaged_scan_index_starts_again(tmp_path, kind, damage):
    with closing(opened(tmp_path)) as index:
        put(index, range(3000), 7)
    damage(next(tmp_path.glob(kind)))
    index = opened(tmp_path)
    assert index.revision == len(index.attribute("role")) == 0
    assert_holds(index, put(index, range(10), 1))
    assert len(list(tmp_path.glob("*-prints-*"))) == 1


def overwrite(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


@given(st.integers(0, 2**32), st.sampled_from([1, 8, 4096]), st.booleans())
def test_any_changed_byte_of_any_file_is_noticed(seed, count, zeroed):
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder, closing(opened(Path(folder))) as index:
        put(index, range(2100), 1)
        put(index, rng.permutation(2200)[:20], 2)
        path = rng.choice(sorted(Path(folder).glob("*-*")))
        content = np.fromfile(path, np.uint8)
        offset = int(rng.choice(np.flatnonzero(content)))
        part = content[offset : offset + count]
        assert index.untouched()
        overwrite(path, offset, bytes(len(part)) if zeroed else (~part).tobytes())
        assert not index.untouched()
        with index.writing():
            assert index.revision == 0


def test_damage_that_leaves_the_status_alone_is_found_in_turn(tmp_path, monkeypatch):
    for module in (contents, integrity):
        monkeypatch.setattr(module, "status_of", lambda path: "")
    index = opened(tmp_path)
    put(index, range(3000), 1)
    put(index, [7, 2999, 3000], 2)
    for revision in (2, 0):
        for _ in index.header.files:
            assert index.revision == 2 or not revision
            index.verify_next()
        assert index.revision == revision
        for path in tmp_path.glob("*tiles-0"):
            overwrite(path, 100, bytes(8))


def test_files_that_were_only_copied_are_kept_and_mapped_anew(tmp_path):
    index = opened(tmp_path / "cache")
    put(index, range(3000), 1)
    index.attribute("role")
    (tmp_path / "cache").rename(tmp_path / "old")
    shutil.copytree(tmp_path / "old", tmp_path / "cache")
    with index.writing():
        assert index.revision == 1
    assert index.untouched()
    assert_holds(index, put(index, range(3000), 2))


@posix_only
def test_a_search_under_way_keeps_its_prints_when_the_folder_goes(tmp_path):
    index = opened(tmp_path / "cache")
    rows = put(index, range(3000), 1)
    assert index.revision == 1
    shutil.rmtree(tmp_path / "cache")
    assert index.revision == 0
    assert_holds(index, rows)


def test_a_flipped_header_bit_or_another_print_size_starts_again(tmp_path):
    put(opened(tmp_path), range(10), 7)
    assert opened(tmp_path, print_bytes=PRINT - 1).revision == 0
    header = bytearray((tmp_path / "header").read_bytes())
    header[48] ^= 8
    (tmp_path / "header").write_bytes(header)
    assert opened(tmp_path).revision == 0


@posix_only
def test_a_writer_notices_files_removed_while_mapped(tmp_path):
    index = opened(tmp_path)
    put(index, range(10), 7)
    assert index.revision == 7
    next(tmp_path.glob("*prints-0")).unlink()
    with index.writing():
        assert index.revision == 0


def test_a_write_that_fails_at_any_point_leaves_its_revision_or_nothing(tmp_path, monkeypatch):
    write, failures = Files.write, 0
    slots = np.array([5, *range(1000, 2 * WIDTH + 5)])
    while True:
        index, budget = opened(tmp_path / str(failures)), iter(range(failures))
        expected = empty_rows(2 * WIDTH + 5)
        first = put(index, range(1000), 1)

        def failing(*args, budget=budget):
            if next(budget, None) is None:
                raise OSError("No space left on device")
            write(*args)

        with monkeypatch.context() as patch:
            patch.setattr(Files, "write", failing)
            try:
                put(index, slots, 2)
                break
            except OSError:
                failures += 1
        assert (index.revision, len(index.attribute("role"))) == (1, 1000)
        with index.writing():
            pass
        if index.revision:
            assert_holds(index, first)
        else:
            put(index, range(1000), 1)
        second = put(index, slots, 2)
        for name in ("prints", "neural", "attributes"):
            getattr(expected, name)[:1000] = getattr(first, name)
            getattr(expected, name)[slots] = getattr(second, name)
        assert_holds(index, expected)
    assert failures > 20


def test_every_changed_file_is_on_disk_before_the_revision_moves(tmp_path, monkeypatch):
    index, flushed = opened(tmp_path), {}
    monkeypatch.setattr(os, "fsync", lambda file: flushed.update({os.fstat(file).st_ino: index.revision}))
    put(index, range(3000), 1)
    assert flushed == {path.stat().st_ino: 0 for path in tmp_path.glob("*-*")}


def test_rows_of_the_wrong_size_are_refused(tmp_path):
    with opened(tmp_path).writing() as writer:
        with pytest.raises(ValueError, match="do not fit"):
            writer.put(np.arange(2), random_rows(0, 2, PRINT + 1, NEURAL))
        with pytest.raises(ValueError, match="from 0"):
            writer.clear(np.array([-1]))


APPEND = """
for _ in range({times}):
    with index.writing() as writer:
        revision = index.revision
        writer.put(revision * 300 + np.arange(300), random_rows(revision, 300, PRINT, NEURAL))
        writer.advance(revision + 1)
    print(revision, flush=True)
"""


def assert_holds_appended(index):
    parts = [random_rows(revision, 300, PRINT, NEURAL) for revision in range(index.revision)]
    fields = [
        np.concatenate([getattr(part, name) for part in parts]) for name in ("prints", "neural", "attributes")
    ]
    assert_holds(index, Rows(*fields))


def test_writers_take_turns_across_processes_and_threads_while_one_reads(tmp_path):
    index = opened(tmp_path)
    with in_another_process(tmp_path, APPEND.format(times=20)) as other, ThreadPoolExecutor() as pool:
        other.stdout.readline()
        appending = [
            pool.submit(exec, APPEND.format(times=10), globals() | {"index": index}) for _ in range(2)
        ]
        for _ in other.stdout:
            assert_holds_appended(index)
    assert [future.result() for future in appending] == [None, None]
    assert index.revision == 40
    assert_holds_appended(index)


def test_a_killed_writer_leaves_all_that_its_revision_claims(tmp_path):
    with in_another_process(tmp_path, APPEND.format(times=10**4)) as other:
        for _ in range(15):
            other.stdout.readline()
        other.kill()
    index = opened(tmp_path)
    with index.writing():
        assert index.revision >= 15 or not index.revision
    if index.revision:
        assert_holds_appended(index)


@posix_only
def test_no_room_on_disk_is_an_error_and_not_a_crash(tmp_path):
    code = """
import resource
rows = put(index, range(10), 1)
assert_holds(index, rows)
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
with pytest.raises(OSError):
    put(index, range(10, 9000), 2)
assert_holds(index, rows)
print(index.revision)
"""
    with in_another_process(tmp_path, code) as other:
        assert (other.stdout.read().strip(), other.wait()) == ("1", 0)
