"""Turns a search's filters into a mask of slots, so that they apply before the best hits are chosen."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from voxseek.common.arrays import Mask
from voxseek.common.dates import PRECISIONS
from voxseek.inputs import Filter, MetadataTest
from voxseek.scan.slots import RECORDED
from voxseek.services.shared.scan_indexes import View
from voxseek.store import tags
from voxseek.store.database import Database

_REMEMBERED_MASKS = 64


class Filters:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._masks: OrderedDict[tuple[str, str, MetadataTest], tuple[int, Mask]] = OrderedDict()
        self._lock = threading.Lock()

    def allowed(self, view: View, wanted: Filter) -> Mask:
        allowed: Mask = view.slots.attribute("role") == RECORDED
        size = len(allowed)
        if wanted.after:
            allowed &= view.slots.attribute("recorded_at")[:size] >= wanted.after.timestamp()
        if wanted.before:
            allowed &= view.slots.attribute("recorded_at")[:size] < wanted.before.timestamp()
        if wanted.by_date:
            allowed &= ~_in_split_periods(view, wanted, size)
        for test in wanted.metadata_tests:
            allowed &= self._tagged(view, test, size)
        return allowed

    def count_undated(self, views: Sequence[View], wanted: Filter) -> int:
        """The recordings with voices that a filter leaves out only for a missing or too rough date."""
        if not wanted.by_date:
            return 0
        count = 0
        for view in views:
            undated = self.allowed(view, wanted.model_copy(update={"after": None, "before": None}))
            unknown = np.isnan(view.slots.attribute("recorded_at")[: len(undated)])
            undated &= unknown | _in_split_periods(view, wanted, len(undated))
            keys = view.slots.attribute("recording")[: len(undated)][undated]
            seen = np.zeros(keys.max(initial=0) + 1, bool)  # Much faster than sorting a million keys.
            seen[keys] = True
            count += int(np.count_nonzero(seen))
        return count

    def _tagged(self, view: View, test: MetadataTest, size: int) -> Mask:
        """The slots that pass one test of metadata. Once known, only changed slots are asked for again."""
        name = (view.state.cache_id, view.model_id, test)
        with self._lock:
            known = self._masks.pop(name, None)
        revision, mask = known or (view.state.revision, self._read(view, test))
        if revision < view.state.revision:
            revision, mask = view.state.revision, self._updated(view, test, revision, mask)
        with self._lock:
            self._masks[name] = revision, mask
            if len(self._masks) > _REMEMBERED_MASKS:
                self._masks.popitem(last=False)
        return mask[:size] if len(mask) >= size else np.pad(mask, (0, size - len(mask)))

    def _read(self, view: View, test: MetadataTest) -> Mask:
        with self._database.read() as connection:
            keys = np.fromstring(tags.recording_keys(connection, test), np.int64, sep=" ")
        return np.isin(view.slots.attribute("recording"), keys)

    def _updated(self, view: View, test: MetadataTest, since: int, mask: Mask) -> Mask:
        with self._database.read() as connection:
            rows = tags.of_changed_slots(connection, test, view.model_id, since)
        changed = np.array(rows, np.int64).reshape(-1, 2)
        mask = np.pad(mask, (0, max(0, changed[:, 0].max(initial=0) + 1 - len(mask))))
        mask[changed[:, 0]] = changed[:, 1]
        return mask


def _in_split_periods(view: View, wanted: Filter, size: int) -> Mask:
    starts, precisions = (view.slots.attribute(name)[:size] for name in ("recorded_at", "date_precision"))
    split = np.zeros(size, bool)
    for precision, start in wanted.split_periods():
        split |= (precisions == PRECISIONS.index(precision)) & (starts == start)
    return split
