import json
import signal
from contextlib import suppress
from dataclasses import replace

import pytest

from tests.clips import clip
from tests.folders import listed, posix, put
from tests.processes import VOXSEEK, eventually, run, running, serving
from tests.tiny_network import write_network
from voxseek.errors import NotFound
from voxseek.indexer.progress import ProgressLine
from voxseek.services.jobs.backlog import Progress


def index(archive, *arguments, **options):
    workers = [] if "--workers" in arguments else ["--workers", 1]
    return run("index", "--data", archive.settings.data, *workers, *arguments, **options)


def test_it_lists_what_it_left_out_and_a_failure_exits_non_zero(local, folder):
    put(folder / "notes.txt", b"Running order\n" * 20)
    put(folder / "broken.flac", b"fLaC" + bytes(100))
    done = index(local, folder, check=False)
    assert done.returncode == 1
    assert f"Skipped (1):\n  The file is text, not audio.\n    {folder / 'notes.txt'}\n" in done.stdout
    assert "Could not be indexed (1):" in done.stdout and "3 new" in done.stdout
    assert "\x1b" not in done.stderr and "Traceback" not in done.stderr
    assert {one.status for one in listed(local, folder).values()} == {"ready"}


def test_it_finishes_the_neural_prints_also_of_earlier_runs(local, folder, tmp_path):
    local.index(folder / "deep")
    report = json.loads(
        index(local, folder, "--json", "--neural", write_network(tmp_path / "net.onnx")).stdout
    )
    status = local.status()
    assert (report["new"], report["unchanged"], status.queue.neural) == (2, 1, 0)
    assert status.neural.voices == status.voices >= 3


def test_without_workers_it_queues_for_a_server(local, folder):
    assert json.loads(index(local, folder / "deep", "--workers", 0, "--json").stdout)["queued"] == 1
    with serving(local.settings.data) as server:
        eventually(lambda: server.client.status().recordings["ready"] == 1)
        index(local, folder)
        assert server.client.search(clip(1, seconds=5)).hits[0].name == "b.wav"


@posix
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_is_finished_by_the_next(local, folder, tmp_path, stop):
    def at_work():
        with suppress(NotFound):
            return local.status().recordings["indexing"]

    command = [*VOXSEEK, "index", folder, "--data", local.settings.data, "--workers", 1, "--lease", 1]
    with running(
        command, tmp_path / "log", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        eventually(at_work)
        process.send_signal(getattr(signal, stop))
        process.wait()
    if stop == "SIGINT":
        assert (process.returncode, local.status().recordings["indexing"]) == (130, 0)
        assert "Traceback" not in (tmp_path / "log").read_text()
    assert local.index(folder).failed == []
    assert [one.status for one in listed(local, folder).values()] == ["ready"] * 3


def test_reindex_moves_to_the_new_model_and_says_what_stays(local, folder, tmp_path, monkeypatch):
    from tests.paper.tiny import tiny_model_bytes

    local.index(folder)
    (folder / "a.wav").unlink()
    monkeypatch.setenv("VOXSEEK_MODEL", str(put(tmp_path / "new.npz", tiny_model_bytes())))
    done = run("reindex", "--data", local.settings.data, "--workers", 1)
    assert "Reindexed: 2." in done.stdout and "1 stay on the old model" in done.stdout
    assert [(model.recipe, model.active) for model in local.status().models] == [
        ("paper", True),
        ("default", False),
    ]


def test_the_time_left_goes_by_hours_of_audio_once_work_has_begun():
    status, start = ProgressLine(), Progress("walking", 0, 2, 0, 36_000)
    assert status.line(start, 0) == "Indexing: 0.00 of 10.00 hours, 0 of 2 files, still finding more"
    assert status.line(replace(start, stage="indexing"), 50).endswith("0 of 2 files")
    later = replace(start, stage="indexing", seconds_done=3600)
    assert status.line(later, 110) == "Indexing: 1.00 of 10.00 hours, 0 of 2 files, 9 min left"
    assert (
        status.line(replace(later, stage="neural"), 111) == "Second pass: 1.00 of 10.00 hours, 0 of 2 files"
    )
    assert status.line(replace(later, stage="neural", seconds_done=3600.01), 125).endswith("0 of 2 files")
