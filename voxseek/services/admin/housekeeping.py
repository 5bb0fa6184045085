"""The housekeeping that every long-running process does in the background."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from voxseek.errors import Unavailable
from voxseek.services.admin.erasure import Erasures
from voxseek.services.admin.operations import Operations

log = logging.getLogger(__name__)

_TIDY_SECONDS = 1.0
_INSPECT_SECONDS = 30.0
_EXPIRE_SECONDS = 60.0


@contextmanager
def housekeeping(operations: Operations, erasures: Erasures | None) -> Iterator[None]:
    """Given `erasures`, it also applies the retention settings."""
    done = threading.Event()

    def run() -> None:
        inspect_at = expire_at = 0.0
        while not done.wait(_TIDY_SECONDS):
            with _logging_errors():
                operations.tidy()
            if time.monotonic() >= inspect_at:
                inspect_at = time.monotonic() + _INSPECT_SECONDS
                with _logging_errors():
                    operations.inspect()
            if erasures and time.monotonic() >= expire_at:
                with _logging_errors():
                    erasures.expire()
                    expire_at = time.monotonic() + _EXPIRE_SECONDS

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(5)


@contextmanager
def _logging_errors() -> Iterator[None]:
    """One chore's failure must not hold up the others: on a full disk, expiry is what mends it."""
    try:
        yield
    except (Unavailable, OSError) as error:
        log.warning("Housekeeping is put off: %s", error)
    except Exception:
        log.exception("Housekeeping met a fault in Voxseek, and goes on")
