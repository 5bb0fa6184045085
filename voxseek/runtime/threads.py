"""The threads that share the work of one search."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from numba import config

T = TypeVar("T")


class Pool:
    """The caller works too, so a search goes on when other searches occupy every thread of the pool.

    The threads start when first needed, and end when the pool is dropped.
    """

    def __init__(self, threads: int | None = None) -> None:
        self._others = (threads or config.NUMBA_NUM_THREADS) - 1
        self._executor = ThreadPoolExecutor(max(1, self._others), thread_name_prefix="voxseek-search")

    def each(self, work: Callable[[T], None], items: Iterable[T]) -> None:
        waiting = deque(items)

        def drain() -> None:
            while True:
                try:
                    item = waiting.popleft()
                except IndexError:
                    return
                work(item)

        futures = [self._executor.submit(drain) for _ in range(min(self._others, len(waiting) - 1))]
        drain()
        for future in futures:
            if not future.cancel():
                future.result()
