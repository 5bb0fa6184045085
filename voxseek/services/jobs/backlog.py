"""Following queued jobs to their end, whichever process does them."""

import heapq
import threading
import time
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass

from voxseek.services.jobs.worker import Worker
from voxseek.services.shared.core import Core
from voxseek.store import files, jobs
from voxseek.store.jobs import Lane

_WINDOW = 200
_POLL_SECONDS = (0.02, 0.5)
_BYTES_PER_SECOND = 32_000  # a guess at a file's length, until others give a better one


@dataclass(frozen=True)
class Progress:
    """`stage` is walking (and indexing), indexing, loading (the network), neural or done."""

    stage: str
    recordings_done: int
    recordings: int
    seconds_done: float
    seconds: float  # an estimate where a file does not state its length


class _Tally:
    """The recordings that wait for a job in some lanes, and their length."""

    def __init__(self, lanes: Sequence[Lane]) -> None:
        self.lanes = lanes
        self.waiting: dict[int, tuple[int, float | None]] = {}  # size and length
        self.order: list[int] = []  # a heap of their keys
        self.done, self.seconds_done = 0, 0.0
        self._stated_seconds, self._stated_bytes, self._unstated_bytes = 0.0, 0, 0
        self._bytes_done = 0

    def add(self, key: int, size: int, seconds: float | None) -> None:
        if key not in self.waiting:
            self.waiting[key] = (size, seconds)
            heapq.heappush(self.order, key)
            self._count(size, seconds, 1)

    def finish(self, key: int, seconds: float) -> None:
        size, stated = self.waiting.pop(key)
        self._count(size, stated, -1)
        self.done += 1
        self.seconds_done += seconds
        self._bytes_done += size if seconds else 0

    @property
    def seconds_left(self) -> float:
        known_seconds = self._stated_seconds + self.seconds_done + 1
        known_bytes = self._stated_bytes + self._bytes_done + _BYTES_PER_SECOND
        return max(0, self._stated_seconds + self._unstated_bytes * known_seconds / known_bytes)

    def _count(self, size: int, seconds: float | None, sign: int) -> None:
        if seconds is None:
            self._unstated_bytes += sign * size
        else:
            self._stated_bytes += sign * size
            self._stated_seconds += sign * seconds


class Backlog:
    """The jobs of some recordings, or of all. Any thread may ask for its `progress`."""

    def __init__(self, core: Core, keys: Container[int] | None = None, *, stage: str = "indexing") -> None:
        self._core, self._keys, self._stage = core, keys, stage
        self._tally = _Tally(jobs.INDEXING)
        self._lock = threading.Lock()
        self.indexed_seconds = 0.0

    def expect(self, lengths: Mapping[int, tuple[int, float | None]]) -> None:
        """Count in these recordings, given with their size and stated length, if they were queued."""
        with self._core.database.read() as connection:
            queued = jobs.waiting_recordings(connection, jobs.INDEXING, list(lengths))
        with self._lock:
            for row in queued:
                self._tally.add(row.key, *lengths[row.key])

    def progress(self, workers: Sequence[Worker] = ()) -> Progress:
        with self._lock:
            tally = self._tally
            self._catch_up(tally)
            at_hand = min(sum(worker.progress for worker in workers), tally.seconds_left)
            return Progress(
                self._stage,
                tally.done,
                tally.done + len(tally.waiting),
                tally.seconds_done + at_hand,
                tally.seconds_done + tally.seconds_left,
            )

    def finish(
        self, worker: Worker, *, work: bool, on_progress: Callable[[Progress], None] | None = None
    ) -> None:
        """Return once all is done that `worker` could do. Without `work`, others do it."""

        def drain(stage: str, tally: _Tally) -> None:
            self._refill(tally)
            with self._lock:
                self._stage, self._tally = stage, tally
            started = time.monotonic()
            while tally.waiting or self._refill(tally):
                now, (shortest, longest) = time.monotonic(), _POLL_SECONDS
                until = now + min(longest, max(shortest, (now - started) / 100))
                while work and time.monotonic() < until and worker.work():
                    pass
                time.sleep(max(0, until - time.monotonic()))
                progress = self.progress()
                if on_progress:
                    on_progress(progress)

        worker.lanes()  # A new network is adopted first, so that its jobs are queued as indexing ends.
        drain("indexing", self._tally)
        self.indexed_seconds = self._tally.seconds_done
        while self._core.networks.loading:
            self._stage = "loading"
            time.sleep(_POLL_SECONDS[1])
        if neural := [lane for lane in worker.lanes() if lane.kind == "neural"]:
            drain("neural", _Tally(neural))
        drain("done", _Tally([Lane.WATCH, *jobs.LINKING]))

    def _refill(self, tally: _Tally) -> bool:
        """Count in what was queued earlier, or by others."""
        with self._core.database.read() as connection:
            queued = jobs.waiting_recordings(connection, tally.lanes)
        with self._lock:
            for row in queued:
                if self._keys is None or row.key in self._keys:
                    tally.add(row.key, row.file_size or 0, row.seconds)
            return bool(tally.waiting)

    def _catch_up(self, tally: _Tally) -> None:
        """Jobs are taken in order of key, so only the head of the queue need be looked at."""
        while head := [heapq.heappop(tally.order) for _ in tally.order[:_WINDOW]]:
            try:
                with self._core.database.read() as connection:
                    ended = set(head) - {
                        row.key for row in jobs.waiting_recordings(connection, tally.lanes, head)
                    }
                    outcomes = files.outcomes(connection, list(ended))
                lengths = {row.key: row.seconds for row in outcomes if not (row.error or row.offline)}
                for key in ended:
                    tally.finish(key, lengths.get(key) or 0.0)
            finally:
                for key in tally.waiting.keys() & head:
                    heapq.heappush(tally.order, key)
            if len(ended) < _WINDOW / 2:
                return
