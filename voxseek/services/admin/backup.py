"""Backups: one zip file with the uploaded audio and, whichever database it came from, an SQLite copy."""

import os
import shutil
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from voxseek.errors import AudioGone, Conflict, InvalidInput
from voxseek.services.shared.core import Service
from voxseek.store import audit, recordings, schema, state, tables
from voxseek.store.audio import AudioStore, private, sync_folder
from voxseek.store.database import Database, database_url
from voxseek.store.scratch import scratch_folder

_DATABASE = "voxseek.db"
_STORED = sa.select(*tables.recordings.c["key", "stored"]).where(tables.recordings.c.stored.is_not(None))


class Backups(Service):
    def backup(self, destination: str | os.PathLike[str]) -> None:
        """Write the archive, as it is at one moment, to a new file. It may be in use meanwhile."""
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
                    with closing(_migrated(database_url(None, folder))) as copy:
                        with core.database.snapshot() as source, copy.write(migrating=True) as target:
                            _copy_tables(source, target)
                        missing = self._pack_audio(copy, bundle)
                    bundle.write(folder / _DATABASE, _DATABASE, zipfile.ZIP_DEFLATED, 1)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(destination)
        finally:
            draft.unlink(missing_ok=True)
        if missing:
            raise AudioGone(
                f"{destination} has everything but the audio of {len(missing):,} recordings or samples,"
                f" such as {missing[0]!r}, which is not in the data folder {self.settings.data}."
            )

    def restore(self, backup: str | os.PathLike[str]) -> None:
        """Make this archive, which must not exist yet, from a backup."""
        try:
            with zipfile.ZipFile(backup) as bundle, scratch_folder(self.settings.data) as folder:
                bundle.extract(_DATABASE, folder)
                with closing(_migrated(database_url(None, folder))) as copy, copy.read() as source:
                    self._unpack(source, bundle)
        except (zipfile.BadZipFile, KeyError, zlib.error) as error:
            raise InvalidInput(f"{backup} is not a whole backup from `voxseek backup` ({error}).") from error

    def _pack_audio(self, copy: Database, bundle: zipfile.ZipFile) -> list[str]:
        """Returns the names of the recordings whose audio is lost."""
        missing = []
        with copy.write() as connection:
            for key, name in connection.execute(_STORED).all():
                try:
                    bundle.write(self._core.audio.path(name), f"audio/{name}")
                except FileNotFoundError:
                    with self._core.database.read() as live:
                        current = recordings.first(live, tables.recordings.c.key == key)
                    if current is None:  # It was erased after the snapshot, and stays erased.
                        recordings.erase(connection, [key])
                    else:
                        recordings.update(connection, key, stored=None)
                        missing += [current.name] if current.stored == name else []
        return missing

    def _unpack(self, source: sa.Connection, bundle: zipfile.ZipFile) -> None:
        store = AudioStore(self.settings.data / "audio")
        url = database_url(self.settings.database, self.settings.data)
        with closing(_migrated(url)) as database, database.write(migrating=True) as target:
            if target.execute(tables.archive.select()).first():
                raise Conflict(f"There is an archive at {database.location}. Restore into a new one.")
            for _, name in source.execute(_STORED):
                if not name.isalnum():
                    raise zipfile.BadZipFile("it names audio outside the archive")
                with (
                    bundle.open(f"audio/{name}") as packed,
                    open(store.place(name), "wb", opener=private) as file,
                ):
                    shutil.copyfileobj(packed, file, 2**20)
                    file.flush()
                    os.fsync(file.fileno())
                sync_folder(store.path(name).parent)
            _copy_tables(source, target)
            state.change(target, cache_id=state.new_id())
            target.execute(tables.jobs.update().values(token=None, held_until=0))
            audit.record(target, "restore", "backup")


def _migrated(url: sa.URL) -> Database:
    database = Database(url)
    schema.migrate(database)
    return database


def _copy_tables(source: sa.Connection, target: sa.Connection) -> None:
    for table in tables.metadata.sorted_tables:
        # Paging by primary key keeps memory flat without a server-side cursor.
        key = list(table.primary_key)
        query = sa.select(table).order_by(*key).limit(1 if table is tables.model_files else 500)
        rows = source.execute(query).mappings().all()
        while rows:
            target.execute(table.insert(), list(map(dict, rows)))
            after = sa.tuple_(*key) > tuple(rows[-1][column.name] for column in key)
            rows = source.execute(query.where(after)).mappings().all()
