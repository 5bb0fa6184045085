"""The scan caches: one shelf of prints for each model in use, kept level with the database."""

import os
import shutil
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxseek.analysis import model_at
from voxseek.arrays import Mask
from voxseek.errors import InvalidModel
from voxseek.model.file import Model
from voxseek.search.shelf import Shelf
from voxseek.search.slots import FACTS, RECORDED, SAMPLE, Rows, Slots
from voxseek.settings import Settings
from voxseek.store import state, voices
from voxseek.store.audio import private
from voxseek.store.database import Database, Row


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
        mask = np.zeros(len(self.slots.fact("role")), bool)
        mask[[slot for slot in slots if slot < len(mask)]] = True
        return mask


class Shelves:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._folder = settings.data / "cache"
        self._open: dict[Path, Shelf] = {}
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
                    os.fsync(file.fileno())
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
        with self._database.read() as connection:
            in_use = state.models_in_use(connection)
        views = []
        for current in in_use:
            model = self.model(current.model)
            shelf = self._shelf(current, model)
            if self._outran_database(shelf, current):
                return self.views()
            follow(shelf, self._database, current)
            views.append(View(current, model, shelf))
        return views

    def purge(self) -> None:
        """Leave no erased print in any cache of this data folder."""
        with self._database.read() as connection:
            in_use = state.models_in_use(connection)
        folders = [folder for folder in self._folder.glob(f"{in_use[0].cache_id}-*") if folder.is_dir()]
        wanted = {self._folder_of(current) for current in in_use}
        for folder in set(folders) - wanted:
            with self._lock:
                self._open.pop(folder, None)  # A search may still be reading it; it closes when dropped.
            shutil.rmtree(folder, ignore_errors=True)  # Windows keeps mapped files until a later purge.
        if wanted.intersection(folders):
            self.views()

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def _folder_of(self, current: Row) -> Path:
        return self._folder / f"{current.cache_id}-{current.model}-{current.neural_id or 'ace'}"

    def _shelf(self, current: Row, model: Model) -> Shelf:
        folder = self._folder_of(current)
        with self._lock:
            if folder not in self._open:
                self._open[folder] = Shelf(
                    folder,
                    print_bytes=model.comparer.print_bytes,
                    scan_bytes=model.comparer.scan_bytes,
                    neural_bytes=current.neural_bytes,
                    threads=self._settings.threads,
                )
            return self._open[folder]

    def _outran_database(self, shelf: Shelf, current: Row) -> bool:
        """A database put back from an older copy has another history, which needs caches of its own."""
        if (cached := shelf.revision) <= current.revision:
            return False
        with self._database.read() as connection:
            if cached <= state.read(connection).revision:
                return False
        with self._database.write() as connection:
            state.change(connection, cache_id=state.new_id())
        for folder in self._folder.glob(f"{current.cache_id}-*"):
            shutil.rmtree(folder, ignore_errors=True)
        return True


def follow(shelf: Shelf, database: Database, current: Row) -> None:
    """Apply the changes that a shelf has not seen, up to `current.revision` at least."""
    if shelf.revision >= current.revision:
        return
    with shelf.writing() as writer, database.read() as connection:
        if shelf.revision >= current.revision:
            return
        for page in voices.changes(connection, current.model, shelf.revision):
            if freed := [change.slot for change in page if change.print is None]:
                writer.clear(np.array(freed))
            if held := [change for change in page if change.print is not None]:
                writer.put(np.array([change.slot for change in held]), _rows(held, current))
        writer.advance(current.revision)


def _rows(changes: Sequence[Row], current: Row) -> Rows:
    _, _, prints, neural_ids, neural, channels, seconds, recordings, dates, samples = zip(
        *changes, strict=True
    )
    facts = np.zeros(len(changes), FACTS)
    facts["role"] = np.where(samples, SAMPLE, RECORDED)
    facts["heard"] = [made_by is not None and made_by == current.neural_id for made_by in neural_ids]
    facts["channel"], facts["seconds"], facts["recording"] = channels, seconds, recordings
    facts["recorded_at"] = np.array(dates, float)
    blank = bytes(current.neural_bytes)
    heard = b"".join(
        content if is_heard else blank for content, is_heard in zip(neural, facts["heard"], strict=True)
    )
    return Rows(
        np.frombuffer(b"".join(prints), np.uint8).reshape(len(changes), -1),
        np.frombuffer(heard, np.int8).reshape(len(changes), current.neural_bytes),
        facts,
    )
