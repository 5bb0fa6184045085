"""Workers at the queue: a thread for each, with the audio work in a child process of its own."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Self

from voxseek.archive import Archive
from voxseek.errors import Unavailable
from voxseek.sandbox import Runner, Sandbox
from voxseek.services.working import Labourer

log = logging.getLogger(__name__)

# An idle worker looks often just after a job, when the next is likeliest, and then less.
_POLL_SECONDS = (0.004, 0.2)
_OUTAGE_SECONDS = 1.0
_LAST_WRITE_SECONDS = 5.0


class Crew:
    """Works from entering to leaving. Jobs at hand then get `grace` seconds, or go back to the queue."""

    def __init__(self, archive: Archive, *, grace: float, runner: Callable[[], Runner] | None = None) -> None:
        settings = archive.settings
        self._grace, self._stopping = grace, threading.Event()
        make = runner or (lambda: Sandbox(patience=settings.patience, background=True))
        self._runners = [make() for _ in range(settings.workers)]
        self.labourers = [archive.labourer(runner, self._stopping) for runner in self._runners]
        self._threads = [
            threading.Thread(target=self._work, args=[one], daemon=True) for one in self.labourers
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._stopping.set()
        deadline = time.monotonic() + self._grace
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        deadline = time.monotonic() + _LAST_WRITE_SECONDS
        for runner, thread in zip(self._runners, self._threads, strict=True):
            runner.close()
            while thread.is_alive() and time.monotonic() < deadline:
                thread.join(0.05)
                runner.close()  # It may have claimed a job, and only now started on it.

    def _work(self, labourer: Labourer) -> None:
        shortest, longest = _POLL_SECONDS
        pause = shortest
        while not self._stopping.is_set():
            try:
                if labourer.work():
                    pause = shortest
                    continue
                pause = min(longest, pause * 1.05)
            except Unavailable as error:
                log.warning("%s", error)
                pause = _OUTAGE_SECONDS
            except Exception:
                log.exception("A worker met a fault in Voxseek, and goes on")
                pause = _OUTAGE_SECONDS
            self._stopping.wait(pause)
