"""A thread that lasts as long as a `with` block."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from voxseek.errors import Unavailable

log = logging.getLogger(__name__)


@contextmanager
def in_background(run: Callable[[threading.Event], None], *, wait: float | None = 5) -> Iterator[None]:
    """`run` gets an event that is set on leaving, and then has `wait` seconds to return."""
    done = threading.Event()
    thread = threading.Thread(target=run, args=[done], daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(wait)


@contextmanager
def logging_errors(what: str) -> Iterator[None]:
    """For one round of a loop that must outlast outages and faults."""
    try:
        yield
    except (Unavailable, OSError) as error:
        log.warning("%s is put off: %s", what, error)
    except Exception:
        log.exception("%s met a fault in Voxseek, and goes on", what)
