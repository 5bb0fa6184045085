"""Turns a search's filters into a mask of slots, so that they apply before the best hits are chosen."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from voxseek.common.arrays import Mask
from voxseek.inputs import Filter
from voxseek.scan.slots import RECORDED
from voxseek.services.shared.scan_indexes import View
from voxseek.store import recordings, tags
from voxseek.store.database import Database

_REMEMBERED_PAIRS = 64


class Filters:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._masks: OrderedDict[tuple[str, str, int], tuple[int, Mask]] = OrderedDict()
        self._lock = threading.Lock()

    def allowed(self, view: View, wanted: Filter) -> Mask:
        allowed: Mask = view.slots.attribute("role") == RECORDED
        size = len(allowed)
        if wanted.after:
            allowed &= view.slots.attribute("recorded_at")[:size] >= wanted.after.timestamp()
        if wanted.before:
            allowed &= view.slots.attribute("recorded_at")[:size] < wanted.before.timestamp()
        for pair in wanted.metadata.items():
            allowed &= self._tagged(view, recordings.tag_digest(*pair), size)
        return allowed

    def count_undated(self, views: Sequence[View], wanted: Filter) -> int:
        """The recordings with voices that a filter leaves out only because they have no date."""
        if not wanted.by_date:
            return 0
        count = 0
        for view in views:
            undated = self.allowed(view, Filter(metadata=wanted.metadata))
            undated &= np.isnan(view.slots.attribute("recorded_at")[: len(undated)])
            keys = view.slots.attribute("recording")[: len(undated)][undated]
            seen = np.zeros(keys.max(initial=0) + 1, bool)  # Much faster than sorting a million keys.
            seen[keys] = True
            count += int(np.count_nonzero(seen))
        return count

    def _tagged(self, view: View, digest: int, size: int) -> Mask:
        """The slots with one metadata pair. Once known, only slots that changed are asked for again."""
        name = (view.state.cache_id, view.model_id, digest)
        with self._lock:
            known = self._masks.pop(name, None)
        revision, mask = known or (view.state.revision, self._read(view, digest))
        if revision < view.state.revision:
            revision, mask = view.state.revision, self._updated(view, digest, revision, mask)
        with self._lock:
            self._masks[name] = revision, mask
            if len(self._masks) > _REMEMBERED_PAIRS:
                self._masks.popitem(last=False)
        return mask[:size] if len(mask) >= size else np.pad(mask, (0, size - len(mask)))

    def _read(self, view: View, digest: int) -> Mask:
        with self._database.read() as connection:
            return np.isin(view.slots.attribute("recording"), tags.recording_keys(connection, digest))

    def _updated(self, view: View, digest: int, since: int, mask: Mask) -> Mask:
        with self._database.read() as connection:
            changed = tags.of_changed_slots(connection, digest, view.model_id, since)
        mask = np.pad(mask, (0, max(0, changed[:, 0].max(initial=0) + 1 - len(mask))))
        mask[changed[:, 0]] = changed[:, 1]
        return mask
