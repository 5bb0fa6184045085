"""The scan caches: one scan index of prints for each model in use, kept level with the database."""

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
from voxseek.store import state
from voxseek.store.audio import private
from voxseek.store.change_log import cache_name, follow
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

    def purge(self) -> None:
        """Leave no erased print in any cache of this data folder. Shards see to their own."""
        present = list(self._folder.glob("*-*"))  # First, so that none is newer than the state.
        with self._database.read() as connection:
            in_use = state.models_in_use(connection)
        folders = [folder for folder in present if folder.name.startswith(f"{in_use[0].cache_id}-")]
        wanted = {cache_name(current) for current in in_use}
        with self._lock:  # A search may still be reading one; it closes when dropped.
            self._open = {key: holder for key, holder in self._open.items() if key[0] in wanted}
        for folder in folders:
            if folder.name not in wanted:
                shutil.rmtree(folder, ignore_errors=True)  # Windows keeps mapped files until a later purge.
        if any(folder.name in wanted for folder in folders):
            self._views(sharded=False)

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def _views(self, *, sharded: bool) -> list[View]:
        with self._database.read() as connection:
            in_use = state.models_in_use(connection)
        views = []
        for current in in_use:
            model = self.model(current.model)
            holder = self._holder(current, model, sharded)
            if isinstance(holder, ScanIndex):
                follow(holder, self._database, current)
            else:
                holder.follow(current)
            if self._outran_database(holder.revision, current):
                return self._views(sharded=sharded)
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

    def _outran_database(self, cached: int, current: Row) -> bool:
        """A database put back from an older copy has another history, which needs caches of its own."""
        if cached <= current.revision:
            return False
        with self._database.read() as connection:
            if cached <= state.read(connection).revision:
                return False
        with self._database.write() as connection:
            state.change(connection, cache_id=state.new_id())
        for folder in self._folder.glob(f"{current.cache_id}-*"):
            shutil.rmtree(folder, ignore_errors=True)
        return True
