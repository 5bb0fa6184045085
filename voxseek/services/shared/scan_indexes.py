"""The scan caches: one scan index of prints for each model in use, kept up to date with the database."""

import shutil
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from voxseek.cluster import connection as cluster
from voxseek.common.arrays import Mask
from voxseek.errors import InvalidModel
from voxseek.model.file import Model
from voxseek.runtime.durable import sync_file
from voxseek.scan.index import ScanIndex
from voxseek.scan.slots import Slots
from voxseek.services.shared.model_cache import model_at
from voxseek.settings import Settings
from voxseek.store import state, voices
from voxseek.store.audio import private
from voxseek.store.change_log import StaleCache, cache_name, check_history, check_rows, follow
from voxseek.store.database import Database, Row, database_url

if TYPE_CHECKING:
    from voxseek.cluster.shards import Shards


@dataclass(frozen=True)
class View:
    """One model's prints, holding at least all that was committed at `state.revision`."""

    state: Row
    model: Model
    slots: Slots

    @property
    def model_id(self) -> str:
        return str(self.state.model)

    def only(self, slots: Sequence[int]) -> Mask:
        mask = np.zeros(len(self.slots.attribute("role")), bool)
        mask[[slot for slot in slots if slot < len(mask)]] = True
        return mask


class ScanIndexes:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._folder = settings.data / "cache"
        self._open: dict[tuple[str, bool], ScanIndex | Shards] = {}  # by name, and whether sharded
        self._lock = threading.Lock()
        self._reached: dict[str, tuple[int, int]] = {}  # revision and token, by cache id
        self._purged: tuple[int, set[str]] | None = None

    def model_path(self, model_id: str) -> Path:
        """A copy of a stored model that other processes can load."""
        path = self._folder / f"{model_id}.npz"
        if not path.exists():
            self._folder.mkdir(mode=0o700, exist_ok=True)
            draft = path.with_suffix(f".{state.new_id()}")
            try:
                with self._database.read() as connection, open(draft, "wb", opener=private) as file:
                    file.write(state.model_content(connection, model_id))
                    file.flush()
                    sync_file(file.fileno())
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
        return path

    def model(self, model_id: str) -> Model:
        try:
            return model_at(self.model_path(model_id))
        except InvalidModel:  # Only the copy is damaged.
            self.model_path(model_id).unlink()
            return model_at(self.model_path(model_id))

    def views(self) -> list[View]:
        """Up-to-date views of the models in use, the active one first."""
        return self._views(sharded=self._settings.ray is not None)

    def voices_in(self, view: View, slots: Sequence[int]) -> dict[int, Row]:
        """The voices in these slots, but for any erased meanwhile, each checked against the cache."""
        cached = view.slots.read(np.array(slots, np.int64))
        with self._database.read() as connection:
            stored = voices.in_slots(connection, view.model_id, slots, view.state.revision)
        check_rows(self._database, view.state, slots, cached, stored)
        return stored

    def purge(self) -> None:
        """Leave no erased print in any cache of this data folder. Shards see to their own."""
        present = list(self._folder.glob("*-*/"))  # First, so that none is newer than the state.
        with self._database.read() as connection:
            in_use = state.models_in_use(connection)
        wanted = {cache_name(current) for current in in_use}
        with self._lock:  # A search may still be reading one; it closes when dropped.
            self._open = {key: holder for key, holder in self._open.items() if key[0] in wanted}
        # Not at every call, in case two archives share this folder and keep rebuilding their caches.
        if self._purged != (in_use[0].erasures, wanted):
            unwanted = [folder for folder in present if folder.name not in wanted]
            if _remove(unwanted):
                self._purged = in_use[0].erasures, wanted
        if any(folder.name in wanted for folder in present):
            try:
                self._views(sharded=False)
            except OSError:  # As on a full disk. A cache that cannot follow would keep the erased prints.
                _remove(present)
                raise

    def verify_next(self) -> None:
        for holder in list(self._open.values()):
            if isinstance(holder, ScanIndex):
                holder.verify_next()

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def _views(self, *, sharded: bool) -> list[View]:
        try:
            return self._followed(sharded)
        except StaleCache:  # It has been given up, so this builds a new one.
            return self._followed(sharded)

    def _followed(self, sharded: bool) -> list[View]:
        with self._database.read() as connection:
            in_use = state.models_in_use(connection)
        archive = in_use[0]
        # What this process keeps in memory may be of another history, even where the files are not.
        check_history(self._database, archive, *self._reached.get(archive.cache_id, (0, 0)))
        self._reached[archive.cache_id] = archive.revision, archive.token
        views = []
        for current in in_use:
            model = self.model(current.model)
            holder = self._holder(current, model, sharded)
            if isinstance(holder, ScanIndex):
                follow(holder, self._database, current)
            else:
                holder.follow(current)
            views.append(View(current, model, holder))
        return views

    def _holder(self, current: Row, model: Model, sharded: bool) -> "ScanIndex | Shards":
        name = cache_name(current)
        if holder := self._open.get((name, sharded)):
            return holder
        sizes = {
            "print_bytes": model.scorer.print_bytes,
            "scan_bytes": model.scorer.scan_bytes,
            "neural_bytes": current.neural_bytes,
        }
        if sharded:
            cluster.connect(self._settings)
            from voxseek.cluster.shards import Shards

            url = database_url(self._settings.database, self._settings.data)
            holder = Shards(self._database, url, current, sizes)
        else:
            holder = ScanIndex(self._folder / name, **sizes, threads=self._settings.threads)
        with self._lock:
            return self._open.setdefault((name, sharded), holder)


def _remove(folders: Sequence[Path]) -> bool:
    """False if some are left: Windows keeps files while they are mapped."""
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    return not any(folder.exists() for folder in folders)
