"""Workers at the queue: a thread for each, with the audio work in a child process or a Ray task."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Self

from voxseek.archive import Archive
from voxseek.cluster import connection as cluster
from voxseek.errors import Unavailable
from voxseek.runtime.sandbox import Runner, Sandbox
from voxseek.services.jobs.worker import Worker

log = logging.getLogger(__name__)

# An idle worker looks often just after a job, when the next is likeliest, and then less.
_POLL_SECONDS = (0.004, 0.2)
_IDLE_LOOKS_A_SECOND = 80  # by the whole pool, however large
_RESIZE_SECONDS = 2.0
_OUTAGE_SECONDS = 1.0
_LAST_WRITE_SECONDS = 5.0


class WorkerPool:
    """Works from entering to leaving. Jobs at hand then get `grace` seconds, or go back to the queue."""

    def __init__(self, archive: Archive, *, grace: float) -> None:
        settings = archive.settings
        self._archive, self._grace, self._stopping = archive, grace, threading.Event()
        self._new_runner: Callable[[], Runner] = partial(Sandbox, patience=settings.patience, background=True)
        self._size, self._resizer = settings.workers, None
        if settings.ray is not None and settings.workers:
            cluster.connect(settings)
            from voxseek.cluster.tasks import Tasks, cluster_cpus

            self._new_runner = partial(Tasks, patience=settings.patience, cache=settings.data / "cache")
            if "workers" not in settings.model_fields_set:
                self._size = cluster_cpus()
                self._resizer = threading.Thread(target=self._resize, args=[cluster_cpus], daemon=True)
        self._runners: list[Runner] = []
        self._threads: list[threading.Thread] = []
        self.workers: list[Worker] = []

    def __enter__(self) -> Self:
        self._fill()
        if self._resizer:
            self._resizer.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._stopping.set()
        deadline = time.monotonic() + self._grace
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        for runner in self._runners:
            runner.close()
        deadline = time.monotonic() + _LAST_WRITE_SECONDS
        for runner, thread in zip(self._runners, self._threads, strict=False):
            while thread.is_alive() and time.monotonic() < deadline:
                thread.join(0.05)
                runner.close()  # It may have claimed a job, and only now started on it.

    def _fill(self) -> None:
        for number in range(len(self._threads), self._size):
            self._runners.append(self._new_runner())
            self.workers.append(self._archive.services.operations.worker(self._runners[-1], self._stopping))
            thread = threading.Thread(target=self._work, args=[number], daemon=True)
            thread.start()
            self._threads.append(thread)

    def _resize(self, wanted: Callable[[], int]) -> None:
        while not self._stopping.wait(_RESIZE_SECONDS):
            self._size = wanted()
            self._fill()

    def _work(self, number: int) -> None:
        shortest, longest = _POLL_SECONDS
        pause = shortest
        while not self._stopping.is_set():
            try:
                if number < self._size and self.workers[number].work():
                    pause = shortest
                    continue
                pause = min(max(longest, self._size / _IDLE_LOOKS_A_SECOND), pause * 1.05)
            except Unavailable as error:
                log.warning("%s", error)
                pause = _OUTAGE_SECONDS
            except Exception:
                log.exception("A worker met a fault in Voxseek, and goes on")
                pause = _OUTAGE_SECONDS
            self._stopping.wait(pause)
