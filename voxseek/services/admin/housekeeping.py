"""The housekeeping that every long-running process does in the background."""

import threading
import time
from contextlib import AbstractContextManager

from voxseek.runtime.background import in_background, logging_errors
from voxseek.services.admin.erasure import Erasures
from voxseek.services.admin.operations import Operations

_TIDY_SECONDS = 1.0
_INSPECT_SECONDS = 30.0
_EXPIRE_SECONDS = 60.0


def housekeeping(operations: Operations, erasures: Erasures | None) -> AbstractContextManager[None]:
    """Given `erasures`, it also applies the retention settings."""

    def run(done: threading.Event) -> None:
        """One chore's failure must not hold up the others: on a full disk, expiry is what mends it."""
        inspect_at = expire_at = 0.0
        while not done.wait(_TIDY_SECONDS):
            with logging_errors("Housekeeping"):
                operations.tidy()
            if time.monotonic() >= inspect_at:
                inspect_at = time.monotonic() + _INSPECT_SECONDS
                with logging_errors("Housekeeping"):
                    operations.inspect()
            if erasures and time.monotonic() >= expire_at:
                with logging_errors("Housekeeping"):
                    erasures.expire()
                    expire_at = time.monotonic() + _EXPIRE_SECONDS

    return in_background(run)
