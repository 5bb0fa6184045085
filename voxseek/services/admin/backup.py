"""Backups: one zip file with the uploaded audio and, whichever database it came from, an SQLite copy."""

import os
import shutil
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

from voxseek.errors import AudioGone, Conflict, InvalidInput
from voxseek.runtime.durable import sync_file
from voxseek.services.shared.core import Service
from voxseek.store import audit, jobs, recordings, state
from voxseek.store.audio import AudioStore, private, sync_folder
from voxseek.store.copying import copy_tables, migrated, uploads
from voxseek.store.database import Connection, Database, database_url
from voxseek.store.scratch import scratch_folder

_DATABASE = "voxseek.db"


class Backups(Service):
    def backup(self, destination: str | os.PathLike[str]) -> None:
        core, destination = self._core, Path(destination)
        if destination.exists():
            raise Conflict(f"{destination} exists. Choose another name, or remove it first.")
        if not destination.parent.is_dir():
            raise InvalidInput(f"There is no folder {destination.parent}.")
        core.read_log.record("export", "backup")
        core.read_log.flush()
        draft = destination.with_name(f"{destination.name}.{state.new_id()}.part")
        try:
            with open(draft, "xb", opener=private) as file, scratch_folder(self.settings.data) as folder:
                with zipfile.ZipFile(file, "w") as bundle:
                    with closing(migrated(database_url(None, folder))) as copy:
                        with core.database.snapshot() as source, copy.write(migrating=True) as target:
                            copy_tables(source, target)
                        missing = self._pack_audio(copy, bundle)
                    bundle.write(folder / _DATABASE, _DATABASE, zipfile.ZIP_DEFLATED, 1)
                file.flush()
                sync_file(file.fileno())
            draft.replace(destination)
        finally:
            draft.unlink(missing_ok=True)
        if missing:
            raise AudioGone(
                f"{destination} has everything but the audio of {len(missing):,} recordings or samples,"
                f" such as {missing[0]!r}, which is not in the data folder {self.settings.data}."
            )

    def restore(self, backup: str | os.PathLike[str]) -> None:
        try:
            with zipfile.ZipFile(backup) as bundle, scratch_folder(self.settings.data) as folder:
                bundle.extract(_DATABASE, folder)
                with closing(migrated(database_url(None, folder))) as copy, copy.read() as source:
                    self._unpack(source, bundle)
        except (zipfile.BadZipFile, KeyError, zlib.error) as error:
            raise InvalidInput(f"{backup} is not a whole backup from `voxseek backup` ({error}).") from error

    def _pack_audio(self, copy: Database, bundle: zipfile.ZipFile) -> list[str]:
        """Returns the names of the recordings whose audio is lost."""
        missing = []
        with copy.write() as connection:
            for key, name in uploads(connection):
                try:
                    bundle.write(self._core.audio.path(name), f"audio/{name}")
                except FileNotFoundError:
                    with self._core.database.read() as live:
                        current = recordings.find(live, key)
                    if current is None:  # It was erased after the snapshot, and stays erased.
                        recordings.erase(connection, [key])
                    else:
                        recordings.update(connection, key, stored=None)
                        missing += [current.name] if current.stored == name else []
        return missing

    def _unpack(self, source: Connection, bundle: zipfile.ZipFile) -> None:
        store = AudioStore(self.settings.data / "audio")
        url = database_url(self.settings.database, self.settings.data)
        with closing(migrated(url)) as database, database.write(migrating=True) as target:
            if state.find(target):
                raise Conflict(f"There is an archive at {database.location}. Restore into a new one.")
            for _, name in uploads(source):
                if not name.isalnum():
                    raise zipfile.BadZipFile("it names audio outside the archive")
                with (
                    bundle.open(f"audio/{name}") as packed,
                    open(store.place(name), "wb", opener=private) as file,
                ):
                    shutil.copyfileobj(packed, file, 2**20)
                    file.flush()
                    sync_file(file.fileno())
                sync_folder(store.path(name).parent)
            copy_tables(source, target)
            state.change(target, cache_id=state.new_id())
            jobs.release_all(target)
            audit.record(target, "restore", "backup")
