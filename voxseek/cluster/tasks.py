"""The audio work of a job as a Ray task."""

import threading
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import platformdirs
import ray
from filelock import FileLock

from voxseek.errors import Unavailable, VoxseekError
from voxseek.runtime.durable import sync_file
from voxseek.runtime.sandbox import Crashed, Sandbox

T = TypeVar("T")

_TICK_SECONDS = 0.25


def cluster_cpus() -> int:
    """At least one: a task that waits shows an autoscaler the need for a node."""
    return max(1, int(ray.cluster_resources().get("CPU", 0)))


class _SentFile(NamedTuple):
    name: str
    content: Any  # a reference into Ray's object store


class Tasks:
    """Implements `Runner`. Heartbeats stay on the node, where they tell a slow decoder from a hung one.

    Files under `cache`, which are models named by their hash, are sent along. Other paths must be mounted.
    """

    def __init__(self, *, patience: float, cache: Path) -> None:
        self._patience, self._cache = patience, cache
        self._closed = threading.Event()

    def call(
        self, function: Callable[..., T], *arguments: Any, on_heartbeat: Callable[[float], None] | None = None
    ) -> T:
        sent = tuple(
            _sent(one) if isinstance(one, Path) and one.is_relative_to(self._cache) else one
            for one in arguments
        )
        task = _task.remote(self._patience, function, sent)
        while not ray.wait([task], timeout=_TICK_SECONDS)[0]:
            if self._closed.is_set():
                ray.cancel(task)
                raise Crashed("The task was stopped.")
        try:
            outcome: T | Exception = ray.get(task)
        except ray.exceptions.OutOfMemoryError:
            raise Crashed("Decoding crashed (its node ran out of memory).") from None
        except ray.exceptions.RayTaskError:
            raise
        except ray.exceptions.RayError as error:  # The decoder has a process of its own, so is not to blame.
            raise Unavailable(f"The Ray node that had it was lost ({type(error).__name__}).") from error
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def close(self) -> None:
        self._closed.set()


@lru_cache(maxsize=4)
def _sent(path: Path) -> _SentFile:
    return _SentFile(path.name, ray.put(path.read_bytes()))


def _received(sent: _SentFile) -> Path:
    path = platformdirs.user_cache_path("voxseek", appauthor=False) / "models" / sent.name
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = path.with_suffix(".part")
        with FileLock(path.with_suffix(".lock")):
            with draft.open("wb") as file:
                file.write(ray.get(sent.content))
                file.flush()
                sync_file(file.fileno())
            draft.replace(path)
    return path


@cache
def _sandbox(patience: float) -> Sandbox:
    return Sandbox(patience=patience, background=True)


def _run(patience: float, function: Callable[..., T], arguments: tuple[Any, ...]) -> T | Exception:
    """Errors are returned, since Ray would put a traceback in the message of one that is raised."""
    if not all(path.exists() for path in arguments if isinstance(path, Path)):
        return Unavailable(
            f"The Ray node {ray.util.get_node_ip_address()} cannot reach the audio. Every node needs it at"
            " the same paths, or in a bucket."
        )
    try:
        here = [_received(one) if isinstance(one, _SentFile) else one for one in arguments]
        return _sandbox(patience).call(function, *here)
    except (VoxseekError, OSError) as error:
        return error


_task = ray.remote(num_cpus=1, max_retries=0)(_run)  # Trying again is the queue's business.
