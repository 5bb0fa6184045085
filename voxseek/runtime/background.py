"""Work in other threads."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from voxseek.errors import Unavailable

T = TypeVar("T")
R = TypeVar("R")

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


def mapped(function: Callable[[T], R], items: Iterable[T], *, threads: int) -> Iterator[R]:
    """`map` on several items at once. Unlike an executor's, it takes an item only when a thread is free."""
    if threads == 1:
        yield from map(function, items)
        return
    pool, running = ThreadPoolExecutor(threads), deque[Future[R]]()
    try:
        for item in items:
            running.append(pool.submit(function, item))
            while running and (len(running) == threads or running[0].done()):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False)
