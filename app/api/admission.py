"""Admission control: how many transfers run at once, and how slow one may be."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import anyio

from voxseek.errors import Overloaded, TooSlow

MIN_BYTES_A_SECOND = 1000
MAX_LAG_SECONDS = 60.0
MAX_LAG_SECONDS_WHEN_FULL = 2.0


class Transfer:
    """A body on its way. Its lag is how far the client has fallen behind the minimum rate."""

    def __init__(self) -> None:
        self._lag = 0.0
        self._wait: tuple[float, anyio.CancelScope] | None = None

    @property
    def lag(self) -> float:
        """Zero while the service is the one at work."""
        return self._lag + time.monotonic() - self._wait[0] if self._wait else 0.0

    @contextmanager
    def waiting_for_client(self) -> Iterator[None]:
        with anyio.move_on_after(MAX_LAG_SECONDS - self._lag) as scope:
            self._wait = time.monotonic(), scope
            try:
                yield
            finally:
                self._lag, self._wait = self.lag, None
        if scope.cancel_called:
            raise TooSlow(f"The transfer stalled, or fell behind {MIN_BYTES_A_SECOND:,} bytes a second.")

    def moved(self, size: int) -> None:
        self._lag = max(0.0, self._lag - size / MIN_BYTES_A_SECOND)

    def evict(self) -> None:
        assert self._wait
        self._wait[1].cancel()


class Admission:
    """Each kind has its own places, so a flood of one leaves the others alone. Use it on the event loop."""

    def __init__(self, places: int) -> None:
        self._places = places
        self._admitted: dict[str, set[Transfer]] = defaultdict(set)

    @contextmanager
    def admit(self, kind: str) -> Iterator[Transfer]:
        """Take a free place or that of a stalled transfer, or refuse at once."""
        admitted = self._admitted[kind]
        if len(admitted) >= self._places:
            slowest = max(admitted, key=lambda transfer: transfer.lag)
            if slowest.lag < MAX_LAG_SECONDS_WHEN_FULL:
                raise Overloaded("The service is busy. Try again in a moment.")
            slowest.evict()
            admitted.remove(slowest)
        admitted.add(transfer := Transfer())
        try:
            yield transfer
        finally:
            admitted.discard(transfer)
