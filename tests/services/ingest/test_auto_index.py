import os
import threading
import time
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.clips import clip
from tests.folders import listed, put
from tests.processes import eventually, run, serving
from voxseek import Archive
from voxseek.common.schedule import seconds_until_next
from voxseek.errors import InvalidInput
from voxseek.services.ingest import auto_index, steady_files
from voxseek.settings import Settings
from voxseek.store import leases


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(auto_index, "_STEADY_SECONDS", (0, 0))
    monkeypatch.setattr(auto_index, "_DEFERENCE_SECONDS", 0)


@pytest.fixture
def scheduled(tmp_path, folder):
    with Archive(tmp_path / "data", auto_index=[folder]) as archive:
        yield archive.create()


def make_due(archive):
    with archive.services.opener.open().database.write() as connection:
        leases.release_all(connection)


def run_if_due(archive):
    return archive.services.auto_index.run_if_due(archive.settings.auto_index[0], threading.Event())


def next_run(archive):
    make_due(archive)
    assert run_if_due(archive)
    archive.work()
    (status,) = archive.status().auto_index
    return status


def between_the_looks(monkeypatch, path, change):
    """Do this once, after the next walk has seen the file and before it looks again."""
    changes, is_steady = {os.fsencode(path): change}, steady_files._is_steady

    def look(file):
        changes.pop(file.path, lambda: None)()
        return is_steady(file)

    monkeypatch.setattr(steady_files, "_is_steady", look)


@given(st.integers(0, 23), st.integers(0, 59), st.floats(1e9, 2e9))
def test_a_time_of_day_comes_within_a_day(hour, minute, now):
    seconds = seconds_until_next(f"{hour}:{minute:02}", now)
    then = datetime.fromtimestamp(round(now + seconds))
    assert 0 < seconds <= 25 * 3600 and (then.hour, then.minute) == (hour, minute)


@pytest.mark.parametrize(
    "settings",
    [
        *({"auto_index_schedule": text} for text in ("10", "0s", "-1m", "24:00", "1w", "* * * * *")),
        {"auto_index": [""]},
        {"auto_index": ["a", "b"], "auto_index_metadata": "sheet.csv"},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InvalidInput, match=r"auto.index"):
        Settings.load(**settings)


def test_paths_reach_a_child_process_as_they_were_given(monkeypatch, tmp_path):
    paths = (str(tmp_path / "a: b, c"), "s3://bucket/a//b")
    for name, value in Settings.load(auto_index=paths).environment().items():
        monkeypatch.setenv(name, value)
    assert Settings.load(auto_index=()).auto_index == paths


def test_one_of_several_servers_runs_it_and_the_pause_outlasts_a_restart(
    tmp_path, database, folder, monkeypatch
):
    sheet = put(tmp_path / "sheet.csv", b"path,date\na.wav,01/02/2024\n")
    settings = {"auto_index": folder, "auto_index_metadata": sheet, "auto_index_dates": "dmy"}
    first, second = (Archive(tmp_path / "data", database=database, **settings).create() for _ in range(2))
    with first, second:
        meanwhile = []
        between_the_looks(
            monkeypatch,
            folder / "a.wav",
            lambda: meanwhile.extend([run_if_due(second), second.status().auto_index[0].running]),
        )
        assert run_if_due(first)
        assert (meanwhile, run_if_due(second)) == ([False, True], False)
        (status,) = second.status().auto_index
        assert (status.path, status.new, status.running, status.error) == (str(folder), 3, False, None)
        assert (status.next_run - status.last_run).total_seconds() == pytest.approx(600, abs=60)
        assert listed(first, folder)["a.wav"].recorded_at.month == 2


def test_a_file_that_is_being_copied_waits_for_the_next_run(scheduled, folder, monkeypatch):
    whole = clip(3, seconds=6)
    copy, gone = put(folder / "copy.wav", whole[:50_000]), put(folder / "gone.wav", clip(4, seconds=4))
    for name in (".d.wav.Xy12Zq", "d.wav.crdownload"):  # Their copying has stalled.
        put(folder / name, clip(5, seconds=4))
    os.utime(copy, (0, 0))
    between_the_looks(monkeypatch, copy, lambda: os.utime(put(copy, whole), (0, 0)))
    between_the_looks(monkeypatch, gone, gone.unlink)
    status = next_run(scheduled)
    assert (status.new, status.being_written, status.failed) == (3, 4, 0)
    assert next_run(scheduled).new == 1
    assert listed(scheduled, folder)["copy.wav"].seconds == 6
    assert scheduled.refusals().refusals == []


@pytest.mark.parametrize("stalls_while_empty", [False, True])
def test_a_file_that_is_being_overwritten_keeps_its_recording(
    scheduled, folder, monkeypatch, stalls_while_empty
):
    next_run(scheduled)
    before, file, edited = listed(scheduled, folder)["a.wav"], folder / "a.wav", clip(0, 1, seconds=7)
    if stalls_while_empty:
        put(file, b"")
        next_run(scheduled)
    put(file, edited[:50_000])
    between_the_looks(monkeypatch, file, lambda: put(file, edited))
    assert next_run(scheduled).being_written == 1
    assert scheduled.recording(before.id).offline == stalls_while_empty
    assert next_run(scheduled).changed == 1
    assert scheduled.recording(before.id).seconds == 7


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_an_unmounted_share_loses_nothing(scheduled, folder, monkeypatch, mount_point_stays):
    next_run(scheduled)
    before, away = scheduled.recordings(), folder.rename(folder.with_name("away"))
    if mount_point_stays:
        folder.mkdir()
    make_due(scheduled)
    with monkeypatch.context() as patch:
        patch.setattr(auto_index, "_DEFERENCE_SECONDS", 3600)
        assert not run_if_due(scheduled)  # Another server may have it.
    status = next_run(scheduled)
    assert (status.offline, "mounted" in status.error) == (3, True)
    assert (status.next_run - status.last_run).total_seconds() < 120
    assert scheduled.search(clip(0, 1)).hits[0].name == "a.wav"
    away.replace(folder)
    status = next_run(scheduled)
    assert (status.new, status.changed, status.offline, status.error) == (0, 0, 0, None)
    assert scheduled.recordings() == before


def test_a_run_that_is_stopped_changes_nothing_and_stays_due(scheduled, folder):
    next_run(scheduled)
    (folder / "a.wav").rename(folder / "moved.wav")
    stopping, before = threading.Event(), scheduled.recordings()
    stopping.set()
    make_due(scheduled)
    with pytest.raises(steady_files.Stopped):
        scheduled.services.auto_index.run_if_due(str(folder), stopping)
    assert scheduled.recordings() == before
    assert run_if_due(scheduled)


def test_a_prefix_is_indexed_and_outlasts_its_store(tmp_path, bucket):
    bucket.put("calls/a.wav", clip(0, seconds=4))
    with Archive(tmp_path / "data", auto_index=f"{bucket.url}/calls").create() as archive:
        assert next_run(archive).new == 1
        bucket.put("calls/b.wav", clip(1, seconds=4))
        bucket.proxy.fail("away")
        assert next_run(archive).error
        bucket.proxy.reset()
        assert (next_run(archive).new, archive.status().recordings["ready"]) == (1, 2)


def test_a_server_without_workers_queues_one_path_while_another_is_missing(tmp_path, folder):
    flags = ["--auto-index", folder, "--auto-index", tmp_path / "typo", "--auto-index-schedule", "1s"]
    with serving(tmp_path / "data", "--workers", 0, *flags) as server:
        eventually(lambda: time.sleep(0.3) or server.client.status().queue.indexing == 3)
        (folder / "a.wav").unlink()
        eventually(lambda: time.sleep(0.3) or server.client.status().auto_index[0].offline == 1)
        assert (
            f'voxseek_auto_index_failing{{path="{tmp_path / "typo"}"}} 1.0'
            in server.http.get("/metrics").text
        )
        server.process.terminate()
        assert server.process.wait(60) == 0
    assert "typo is not there" in run("status", "--data", tmp_path / "data").stdout
