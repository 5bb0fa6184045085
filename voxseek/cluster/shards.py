"""A scan that is spread over Ray actors, as the searching process sees it."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray

from voxseek.cluster.shard import ShardPlan, shard_of
from voxseek.common.arrays import Floats, Ints, Mask
from voxseek.common.selection import best_of
from voxseek.errors import Unavailable
from voxseek.scan.contents import FIELDS, WIDTH
from voxseek.scan.slots import ATTRIBUTES, Rows, Scanned
from voxseek.store import voices
from voxseek.store.change_log import Partition, cache_name, check_history
from voxseek.store.database import Database, Row, Url

_WAIT_SECONDS = 60
_ATTRIBUTES_AT_ONCE = 2**20
_SPARE_SHARE, _SPARE_SLOTS = 1.25, 64  # what a shard is first asked for, beyond its part of the best


class Shards:
    """Implements `Slots`. It keeps the attributes, for filters, and leaves the prints to the shards."""

    def __init__(self, database: Database, url: Url, current: Row, sizes: dict[str, int]) -> None:
        self._database, self._url, self._sizes = database, url, sizes
        self._cache = cache_name(current)
        self._actors: dict[Partition, Any] = {}
        self._attributes = {name: np.zeros(0, kind) for name, kind in FIELDS.items()}
        self._length = 0
        self._reached = (
            -1
        )  # the revision that the attributes have reached, and that every answer must reflect
        self._following = threading.Lock()
        self._furthest = (0, 0)  # the latest revision, with its token, that any attribute came from

    def follow(self, current: Row) -> None:
        """Fetch the attributes that have changed, up to `current.revision` at least."""
        check_history(self._database, current, *self._furthest)
        if self._reached >= current.revision:
            return
        if not self._following.acquire(timeout=_WAIT_SECONDS):
            raise Unavailable("The shards cannot be searched yet: they are loading or restarting.")
        try:
            if self._reached < current.revision:
                changed = self._changed(current.model)
                for first in range(0, max(1, len(changed)), _ATTRIBUTES_AT_ONCE):
                    self._fetch_attributes(changed[first : first + _ATTRIBUTES_AT_ONCE], current)
                self._reached = current.revision
        finally:
            self._following.release()

    def close(self) -> None:
        """The actors stay, for other processes and later ones."""

    def attribute(self, name: str) -> NDArray[Any]:
        length = self._length  # First, since the arrays grow before it does.
        values = self._attributes[name][:length]
        values.flags.writeable = False
        return values

    def exact(self, query: Scanned, slots: Ints) -> Floats:
        scores = np.empty(len(slots), np.float32)
        for own, answer in self._ask_holders("exact", self._reached, slots, query):
            scores[own] = answer
        return scores

    def read(self, slots: Ints) -> Rows:
        rows = Rows(
            np.empty((len(slots), self._sizes["print_bytes"]), np.uint8),
            np.empty((len(slots), self._sizes["neural_bytes"]), np.int8),
            np.empty(len(slots), ATTRIBUTES),
        )
        for own, answer in self._ask_holders("read", self._reached, slots):
            rows.prints[own], rows.neural[own], rows.attributes[own] = (
                answer.prints,
                answer.neural,
                answer.attributes,
            )
        return rows

    def survivors(self, query: Scanned, allowed: Mask, count: int) -> Ints:
        """The same slots as one scan index chooses, though each shard sends little more than its part."""
        actors, bits = self._shards(), np.packbits(allowed)
        tiles = np.pad(bits, (0, -len(bits) % (WIDTH // 8))).reshape(-1, WIDTH // 8)
        masks = {partition: tiles[partition.number :: partition.count].ravel() for partition in actors}
        held = {partition: int(np.bitwise_count(mask).sum()) for partition, mask in masks.items()}
        part = _SPARE_SHARE * count / max(1, sum(held.values()))
        asked = {partition: min(count, int(part * held[partition]) + _SPARE_SLOTS) for partition in actors}
        answers: dict[Partition, tuple[Ints, Floats]] = {}
        while True:
            calls = [
                actors[partition].best_rough.remote(self._reached, query, masks[partition], most)
                for partition, most in asked.items()
            ]
            answers |= zip(asked, self._results(calls), strict=True)
            slots = np.concatenate([partition.slots(places) for partition, (places, _) in answers.items()])
            order = np.argsort(slots, kind="stable")
            scores = np.concatenate([scores for _, scores in answers.values()])
            best: Ints = slots[order[best_of(scores[order], count)]]
            # A shard whose every offer was taken may have more.
            taken = {partition: np.count_nonzero(partition.holds(best)) for partition in asked}
            asked = {
                partition: count for partition, most in asked.items() if taken[partition] == most < count
            }
            if not asked:
                return best

    def _changed(self, model_id: str) -> Ints:
        with self._database.read() as connection:
            return np.fromiter(voices.changed_slots(connection, model_id, self._reached), np.int64)

    def _fetch_attributes(self, slots: Ints, current: Row) -> None:
        answers = self._ask_holders("attributes", current.revision, slots, everyone=True)
        for reached in {reached for _, (reached, _) in answers}:
            check_history(self._database, current, *reached)
            self._furthest = max(self._furthest, reached)
        length = max(self._length, int(slots.max(initial=-1)) + 1)
        if length > (capacity := len(self._attributes["role"])):
            more = length + length // 8 - capacity
            self._attributes = {name: np.pad(values, (0, more)) for name, values in self._attributes.items()}
        for own, (_, attributes) in answers:
            for name in reversed(FIELDS):  # The role, which makes a slot searchable, goes last.
                self._attributes[name][slots[own]] = attributes[name]
        self._length = length

    def _ask_holders(
        self, method: str, revision: int, slots: Ints, *more: Any, everyone: bool = False
    ) -> list[tuple[Mask, Any]]:
        """Each shard's answer about those of the slots that it holds, and which those are."""
        slots, actors = np.asarray(slots, np.int64), self._shards()
        parts = {partition: own for partition in actors if (own := partition.holds(slots)).any() or everyone}
        calls = [
            getattr(actors[partition], method).remote(revision, partition.places(slots[own]), *more)
            for partition, own in parts.items()
        ]
        return list(zip(parts.values(), self._results(calls), strict=True))

    def _shards(self) -> dict[Partition, Any]:
        """One shard for each node with CPUs. The first shard keeps the plan, so that all processes agree."""
        if actors := self._actors:
            return actors
        with self._failing_clearly():
            cpus = {node["NodeID"]: node["Resources"].get("CPU") for node in ray.nodes() if node["Alive"]}
            nodes, spared = [node for node in cpus if cpus[node]], [node for node in cpus if not cpus[node]]
            if not nodes:
                raise Unavailable("The Ray cluster has no node with CPUs.")
            # A copy of a database has the same cache names, but goes its own way.
            name = f"{hashlib.sha256(self._database.location.encode()).hexdigest()[:8]}-{self._cache}"
            first = shard_of(ShardPlan(name, self._url, self._cache, self._sizes, nodes, spared), 0)
            [plan] = self._results([first.plan.remote()])
            count = len(plan.nodes)
            self._actors = actors = {
                Partition(number, count): shard_of(plan, number) for number in range(count)
            }
        return actors

    def _results(self, calls: Sequence[Any]) -> list[Any]:
        """Every answer, or none."""
        with self._failing_clearly():
            try:
                return list(ray.get(calls, timeout=_WAIT_SECONDS))
            except ray.exceptions.GetTimeoutError:
                for call in calls:
                    ray.cancel(call)
                raise

    @contextmanager
    def _failing_clearly(self) -> Iterator[None]:
        try:
            yield
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except ray.exceptions.RayError as error:
            self._actors = {}  # Some may be gone for good, and are then started anew.
            raise Unavailable(
                f"A shard of the scan does not answer ({type(error).__name__}), so the archive cannot be"
                " searched in full. Ray restarts a lost shard; try again."
            ) from error
