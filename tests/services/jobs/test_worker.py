"""The queue as a worker meets it: crashes, hangs, outages and priorities."""

import os
import signal
import threading
import time
from contextlib import closing

import pytest

from tests.clips import clip
from voxseek.errors import Unavailable, UnreadableAudio
from voxseek.runtime.sandbox import Crashed, InProcess, Sandbox
from voxseek.services.jobs import analysis
from voxseek.services.jobs import worker as worker_module
from voxseek.store import jobs


class Sabotaged(Sandbox):
    """A real child process that runs something else in place of the analysis."""

    def __init__(self, *instead, patience=60):
        super().__init__(patience=patience)
        self.instead, self.calls = instead, 0

    def call(self, function, *_, **__):
        if function is analysis.start:
            return None
        self.calls += 1
        return super().call(*self.instead)


class Interrupted(InProcess):
    """Lets something happen in the middle of a job."""

    def __init__(self, event):
        self.event = event

    def call(self, function, *arguments, **options):
        if function is not analysis.start:
            self.event()
        return super().call(function, *arguments, **options)


def work(archive, runner):
    with closing(runner):
        worker = archive.services.operations.worker(runner, threading.Event())
        while worker.work():
            pass


def test_a_sandbox_survives_a_crash_and_an_abandoned_stream():
    with closing(Sandbox(patience=60)) as sandbox:
        first = sandbox.call(os.getpid)
        assert sandbox.call(os.getpid) == first != os.getpid()
        with pytest.raises(Crashed):
            sandbox.call(os._exit, 3)
        with closing(sandbox.stream(range, 10**9)) as numbers:
            assert next(numbers) == 0
        assert list(sandbox.stream(range, 3)) == [0, 1, 2]


def test_a_file_that_crashes_the_decoder_fails_with_the_cause_and_can_be_retried(archive):
    queued, runner = archive.add(clip(0), wait=False), Sabotaged(signal.raise_signal, signal.SIGSEGV)
    work(archive, runner)
    failed = archive.recording(queued.id)
    assert (failed.status, runner.calls) == ("failed", jobs.MAX_ATTEMPTS)
    assert "Decoding crashed" in failed.error
    with pytest.raises(UnreadableAudio):
        archive.services.recordings.is_settled(queued.id)
    assert archive.retry().ids == [queued.id]
    archive.work()
    assert (archive.recording(queued.id).status, archive.recording(queued.id).error) == ("ready", None)


def test_kills_while_a_child_starts_do_not_fail_the_first_file_in_the_queue(archive):
    class KilledAtFirst(Sandbox):
        kills = 2 * jobs.MAX_ATTEMPTS

        def call(self, *arguments, **options):
            self.kills -= 1
            return super().call(*arguments, **options) if self.kills < 0 else super().call(os._exit, 9)

    queued = archive.add(clip(0), wait=False)
    work(archive, KilledAtFirst(patience=60))
    assert archive.recording(queued.id).status == "ready"


def test_a_file_that_hangs_the_decoder_fails_with_the_cause(archive):
    queued = archive.add(clip(0), wait=False)
    work(archive, Sabotaged(time.sleep, 3600, patience=0.5))
    assert "Decoding hung" in archive.recording(queued.id).error


def test_a_file_that_kills_whole_workers_fails_and_holds_up_nothing(archive):
    deadly, innocent = (archive.add(clip(n), wait=False) for n in range(2))
    with archive.services.opener.open().database.write() as connection:
        for _ in range(jobs.MAX_ATTEMPTS):
            jobs.claim(connection, jobs.next_job(connection, [jobs.Lane.UPLOAD]), lease=-1)
    archive.work()
    assert "died on it" in archive.recording(deadly.id).error
    assert archive.recording(innocent.id).status == "ready"


def test_an_outage_uses_up_no_tries(archive, monkeypatch):
    monkeypatch.setattr(worker_module, "_OUTAGE_DELAY", -1)
    queued, outages = (
        archive.add(clip(0), wait=False),
        [Unavailable("down"), OSError(28, "full")] * jobs.MAX_ATTEMPTS,
    )

    def outage():
        if outages:
            raise outages.pop()

    work(archive, Interrupted(outage))
    assert archive.recording(queued.id).status == "ready"


def test_a_recording_erased_while_it_is_indexed_stays_erased(archive):
    queued = archive.add(clip(0), wait=False)
    work(archive, Interrupted(lambda: archive.erase(queued.id)))
    assert (archive.status().voices, archive.recordings().recordings) == (0, [])


def test_uploads_overtake_an_import_which_never_starves(archive, monkeypatch):
    bulk = archive.add(clip(0), name="bulk", wait=False)
    with archive.services.opener.open().database.write() as connection:
        jobs.enqueue(connection, jobs.Lane.BULK, [jobs.next_job(connection, list(jobs.Lane)).recording_key])
    for n in range(3):
        archive.add(clip(1), name=f"live-{n}", wait=False)
    monkeypatch.setattr(worker_module, "_STARVING_SECONDS", 3600)
    worker = archive.services.operations.worker(InProcess(), threading.Event())
    worker.work()
    assert [one.name for one in archive.recordings(status="ready").recordings] == ["live-0"]
    worker._served[jobs.Lane.BULK] -= 3601
    worker.work()
    assert archive.recording(bulk.id).status == "ready"
