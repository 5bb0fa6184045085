"""The Ray actor that holds one shard of the scan."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from voxseek.cluster import disks
from voxseek.common.arrays import Bytes, Floats, Ints
from voxseek.errors import Unavailable
from voxseek.runtime.machine import core_count
from voxseek.scan.contents import FIELDS
from voxseek.scan.index import ScanIndex
from voxseek.scan.slots import Rows, Scanned
from voxseek.store import state
from voxseek.store.change_log import Partition, cache_name, follow
from voxseek.store.database import Database, Url

_POLL_SECONDS = 0.5
_VERIFY_SECONDS = 30
_WAIT_SECONDS = 10  # for the shard to reach the revision that a search needs
_LAST_SEARCHES_SECONDS = 3


@dataclass(frozen=True)
class ShardPlan:
    """What the shards of one scan have in common."""

    name: str
    url: Url  # Its repr hides the password.
    cache: str
    sizes: dict[str, int]  # of a scan index's rows
    nodes: list[str]  # one for each shard
    spared: list[str]  # nodes without CPUs, to which no shard moves

    def name_of(self, number: int) -> str:
        return f"{self.name}-{number}"


class Shard:
    """Follows the database by itself, so that erasure reaches it whether or not anyone searches.

    Every request names the revision that it needs. Until the scan index holds that, it gets no answer.
    """

    def __init__(self, plan: ShardPlan, number: int) -> None:
        self._plan, self._partition = plan, Partition(number, len(plan.nodes))
        self._folder = disks.shard_folder(plan.name_of(number))
        self._index = ScanIndex(self._folder, **plan.sizes, threads=core_count())
        self._database = Database(plan.url)
        self._wanted, self._moved = threading.Event(), threading.Condition()
        self._holding = False
        self._trouble: str | None = None
        self._swept: object = None
        threading.Thread(
            target=self._live, args=[ray.get_runtime_context().current_actor], daemon=True
        ).start()

    def plan(self) -> ShardPlan:
        return self._plan

    def attributes(self, revision: int, places: Ints) -> tuple[tuple[int, int], dict[str, NDArray[Any]]]:
        """The index's own revision and token, and each field at these places, empty past the end."""
        with self._at(revision) as index:
            found = {}
            for name, kind in FIELDS.items():
                values, found[name] = index.attribute(name), np.zeros(len(places), kind)
                inside = places < len(values)
                found[name][inside] = values[places[inside]]
            header = index.header
            return (header.revision, header.token), found

    def best_rough(self, revision: int, query: Scanned, allowed: Bytes, count: int) -> tuple[Ints, Floats]:
        with self._at(revision) as index:
            return index.best_rough(query, np.unpackbits(allowed).view(np.bool_), count)

    def exact(self, revision: int, places: Ints, query: Scanned) -> Floats:
        with self._at(revision) as index:
            return index.exact(query, places)

    def read(self, revision: int, places: Ints) -> Rows:
        with self._at(revision) as index:
            return index.read(places)

    @contextmanager
    def _at(self, revision: int) -> Iterator[ScanIndex]:
        def caught_up() -> bool:
            return self._holding and self._index.revision >= revision and self._index.untouched()

        if not (ready := caught_up()):
            self._wanted.set()
            with self._moved:
                ready = self._moved.wait_for(caught_up, _WAIT_SECONDS)
        if ready:
            yield self._index
            return
        raise Unavailable(
            f"Shard {self._partition.number + 1} of {self._partition.count} cannot be searched yet."
            f" {self._trouble or 'It is loading its prints.'}"
        )

    def _live(self, handle: Any) -> None:
        while not self._holding:
            with self._noting_trouble(), disks.held(self._folder):
                self._holding = True
                self._follow_database()
                time.sleep(_LAST_SEARCHES_SECONDS)
            time.sleep(_POLL_SECONDS)
        disks.sweep()
        ray.kill(handle)

    def _follow_database(self) -> None:
        """Return once the archive has moved on to another model, network or history."""
        verify_at = time.monotonic() + _VERIFY_SECONDS
        while True:
            self._wanted.clear()
            with self._noting_trouble():
                with self._database.read() as connection:
                    in_use = {cache_name(current): current for current in state.models_in_use(connection)}
                if (current := in_use.get(self._plan.cache)) is None:
                    return
                self._trouble = None
                if time.monotonic() > verify_at:
                    verify_at = time.monotonic() + _VERIFY_SECONDS
                    self._index.verify_next()
                follow(self._index, self._database, current, self._partition)
                with self._moved:
                    self._moved.notify_all()
                if self._partition.number == 0:
                    self._sweep_nodes(current.erasures)
            self._wanted.wait(_POLL_SECONDS)

    def _sweep_nodes(self, erasures: int) -> None:
        """A node that comes back after its shard has moved still has the old prints on its disk."""
        nodes = {node["NodeID"] for node in ray.nodes() if node["Alive"]}
        if self._swept != (erasures, nodes):
            for node in nodes:
                _sweep.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False)).remote()
            self._swept = erasures, nodes

    @contextmanager
    def _noting_trouble(self) -> Iterator[None]:
        """Whatever goes wrong, the shard tries again, and meanwhile tells searches why it is behind."""
        try:
            yield
        except Exception as error:
            self._trouble = str(error)


_sweep = ray.remote(num_cpus=0)(disks.sweep)
# Shards claim no CPU: indexing takes them all, at a lower priority. But Ray places an actor that claims
# nothing at random, so they claim a token of memory.
_Actor = ray.remote(num_cpus=0, memory=2**20, max_restarts=-1, max_task_retries=-1, max_concurrency=32)(Shard)


def shard_of(plan: ShardPlan, number: int) -> Any:
    """The cluster's actor for a shard, started if there is none. It outlives this process."""
    return _Actor.options(
        name=plan.name_of(number),
        namespace="voxseek",
        lifetime="detached",
        get_if_exists=True,
        scheduling_strategy=NodeAffinitySchedulingStrategy(plan.nodes[number], soft=True),
        label_selector={"ray.io/node-id": f"!in({','.join(plan.spared)})"} if plan.spared else {},
    ).remote(plan, number)
