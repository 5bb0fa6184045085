"""Backups: one zip file with the uploaded audio and, whichever database it came from, an SQLite copy."""

import os
import shutil
import zipfile
import zlib
from contextlib import closing, suppress
from pathlib import Path

from voxseek.common.urls import local_path
from voxseek.errors import AudioGone, Conflict, InvalidInput
from voxseek.files import s3
from voxseek.files.paths import file_at, readable
from voxseek.runtime.durable import sync_file
from voxseek.services.shared.core import Service
from voxseek.store import audit, jobs, keys, leases, recordings, retention, state, transcripts
from voxseek.store.audio import AudioStore, private, sync_folder
from voxseek.store.copying import copy_tables, migrated, move_uploads, uploads
from voxseek.store.database import Connection, Database, database_url
from voxseek.store.scratch import draft_of, scratch_folder

_DATABASE = "voxseek.db"


class Backups(Service):
    def backup(self, destination: str | os.PathLike[str]) -> None:
        core, destination = self._core, local_path(destination)
        if destination.exists():
            raise Conflict(f"{destination} exists. Choose another name, or remove it first.")
        if not destination.parent.is_dir():
            raise InvalidInput(f"There is no folder {destination.parent}.")
        core.read_log.record("export", "backup")
        core.read_log.flush()
        with scratch_folder(self.settings.data) as folder, draft_of(destination, folder) as draft:
            with open(draft, "xb", opener=private) as file:
                with zipfile.ZipFile(file, "w") as bundle:
                    with closing(migrated(database_url(None, folder))) as copy:
                        with core.database.snapshot() as source, copy.write(migrating=True) as target:
                            copy_tables(source, target)
                        missing = self._pack_audio(copy, bundle, folder)
                    bundle.write(folder / _DATABASE, _DATABASE, zipfile.ZIP_DEFLATED, 1)
                file.flush()
                sync_file(file.fileno())
            draft.replace(destination)
        if missing:
            raise AudioGone(
                f"{destination} has everything but the audio of {len(missing):,} recordings or samples,"
                f" such as {missing[0]!r}, which is not in the data folder {self.settings.data}"
                " or in its bucket."
            )

    def restore(self, backup: str | os.PathLike[str]) -> None:
        try:
            with zipfile.ZipFile(local_path(backup)) as bundle, scratch_folder(self.settings.data) as folder:
                bundle.extract(_DATABASE, folder)
                with closing(migrated(database_url(None, folder))) as copy, copy.read() as source:
                    self._unpack(source, bundle, folder)
        except (zipfile.BadZipFile, KeyError, zlib.error) as error:
            raise InvalidInput(f"{backup} is not a whole backup from `voxseek backup` ({error}).") from error

    def _pack_audio(self, copy: Database, bundle: zipfile.ZipFile, scratch: Path) -> list[str]:
        """Returns the names of the recordings whose audio is lost."""
        missing, erased = [], False
        with copy.write() as connection:
            for key, name in uploads(connection):
                try:
                    is_object = name.startswith(s3.SCHEME)
                    path = _fetched(name, scratch) if is_object else self._core.audio.path(name)
                    bundle.write(path, f"audio/{_file_name(name)}")
                except (FileNotFoundError, AudioGone):
                    with self._core.database.read() as live:
                        current = recordings.find(live, key)
                    if current is None:  # It was erased after the snapshot, and stays erased.
                        recordings.erase(connection, [key])
                        erased = True
                    else:
                        recordings.update(connection, key, stored=None)
                        missing += [current.name] if current.stored == name else []
            if erased:
                transcripts.rebuild_fts5(connection)
        if erased:
            copy.vacuum()
        return missing

    def _unpack(self, source: Connection, bundle: zipfile.ZipFile, scratch: Path) -> None:
        data, prefix = self.settings.data, self.settings.uploads or ""
        stored = {row.key: row.stored for row in uploads(source)}
        names = set(map(_file_name, stored.values()))
        if not all(name.isalnum() for name in names):
            raise zipfile.BadZipFile("it names audio outside the archive")
        store, url = AudioStore(data / "audio"), database_url(self.settings.database, data)
        present = store.names()
        with closing(migrated(url)) as database, database.write(migrating=True) as target:
            if state.find(target):
                raise Conflict(f"There is an archive at {database.location}. Restore into a new one.")
            _refuse_leftovers(data, database, present if prefix else present - names)
            if prefix and next(s3.listing(prefix), None):  # An erasure here would take another's audio.
                raise Conflict(f"{prefix} holds objects. Restore with an empty --uploads prefix.")
            shutil.rmtree(data / "cache", ignore_errors=True)
            try:
                for name in names:
                    if prefix:
                        s3.put(Path(bundle.extract(f"audio/{name}", scratch)), prefix + name)
                        (scratch / "audio" / name).unlink()
                    else:
                        _unpack_upload(bundle, store, name)
                copy_tables(source, target)
            except BaseException:
                with suppress(s3.BucketUnavailable):  # The next restore names what is left.
                    for name in names - present:
                        if prefix:
                            s3.remove(prefix + name)
                        else:
                            store.path(name).unlink(missing_ok=True)
                raise
            now = {key: prefix + _file_name(name) for key, name in stored.items()}
            move_uploads(target, {key: name for key, name in now.items() if name != stored[key]})
            state.change(target, cache_id=state.new_id())
            retention.forget_all_uploads(target)
            jobs.release_all(target)
            leases.release_all(target)
            keys.suspend_all(target)  # Some may have been revoked since.
            audit.record(target, "restore", "backup")
        for name in names:
            store.marker(name).unlink(missing_ok=True)


def _file_name(stored: str) -> str:
    return stored.rpartition("/")[2] if stored.startswith(s3.SCHEME) else stored


def _fetched(url: str, scratch: Path) -> Path:
    """A whole copy, so that an object which is erased meanwhile leaves no part in the backup."""
    if (file := file_at(url.encode())) is None:
        raise FileNotFoundError
    with (
        readable(file).open("rb") as source,
        open(path := scratch / "object", "wb", opener=private) as target,
    ):
        while chunk := source.read(2**23):
            target.write(chunk)
    return path


def _refuse_leftovers(data: Path, database: Database, unknown_uploads: set[str]) -> None:
    """No erasure would reach them, yet they may be the only copy of something."""
    earlier = data / _DATABASE
    if earlier.exists() and not (database.file and database.file.samefile(earlier)):
        raise Conflict(
            f"{earlier} is another archive's. Restore into a new --data folder, or remove it first."
        )
    if unknown_uploads:
        raise Conflict(
            f"{data / 'audio'} holds {len(unknown_uploads):,} uploads that the backup does not know. Restore"
            " into a new --data folder, or move that folder away first."
        )


def _unpack_upload(bundle: zipfile.ZipFile, store: AudioStore, name: str) -> None:
    path = store.place(name)
    draft = store.marker(name)  # If the process is killed, a sweep removes it.
    try:
        with bundle.open(f"audio/{name}") as packed, open(draft, "wb", opener=private) as file:
            shutil.copyfileobj(packed, file, 2**20)
            file.flush()
            sync_file(file.fileno())
        draft.replace(path)  # Only now: a damaged backup must not spoil a copy that is already here.
    finally:
        draft.unlink(missing_ok=True)
    draft.touch(mode=0o600)
    sync_folder(path.parent)
