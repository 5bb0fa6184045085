"""Squaring the files that a walk finds with the recordings that the archive has."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import starmap, takewhile
from operator import eq
from pathlib import Path
from typing import Any, Literal

from voxseek.errors import AudioGone
from voxseek.services.ingest.probing import Sound
from voxseek.services.ingest.walking import inside
from voxseek.services.shared.local_files import File
from voxseek.services.shared.present import path_text
from voxseek.services.shared.sources import is_in_place, is_unchanged
from voxseek.store import files, jobs, recordings, state
from voxseek.store.database import Connection, Database, Row, batches

Outcome = Literal["new", "changed", "moved", "unchanged"]


def default_name(path: bytes) -> str:
    return path_text(path.rpartition(os.fsencode(os.sep))[2])


class Register:
    """What one run has settled. Each transaction decides on fresh rows, as another run may be at work."""

    def __init__(self, database: Database, roots: Sequence[Path], *, restore_erased: bool) -> None:
        self._database, self._restore_erased = database, restore_erased
        paths = [os.fsencode(root) for root in roots]
        self._is_ours = inside(paths)
        with database.snapshot() as connection:
            self._older = self._seen_key = state.read(connection).last_key
            found = files.sharing_prefix(connection, paths)
            self.known: dict[bytes, Row] = {row.path: row for row in found if self._is_ours(row.path)}
        self.displaced: dict[int, Row] = {}  # recordings whose file another one replaced, as they were
        self.outcomes: dict[int, Outcome] = {}
        self.erased: list[bytes] = []

    def keep(self, recording: Row) -> None:
        self.outcomes.setdefault(recording.key, "unchanged")

    def without_erased(self, found: Sequence[File]) -> list[File]:
        """Leave out the paths of erased recordings, before anything opens them."""
        if self._restore_erased:
            return list(found)
        digests = [recordings.path_digest(file.path) for file in found]
        with self._database.read() as connection:
            erased = files.erased(connection, digests)
        barred = {
            file.path
            for file, digest in zip(found, digests, strict=True)
            if digest in erased and file.path not in self.known
        }
        self.erased += sorted(barred)
        return [file for file in found if file.path not in barred]

    def settle(self, sounds: Sequence[Sound], *, only_moves: bool = False) -> dict[int, Sound]:
        """Give each sound its recording. With `only_moves`, only those that had one under another path."""
        left = self._left_behind(sounds)
        with self._database.write() as connection:
            at_path = self._at_paths(connection, sounds)
            movable = defaultdict(list)
            for row in files.with_digests(connection, [sound.digest for sound in sounds], up_to=self._older):
                at_path[row.path] = row  # Another run may have followed it here.
                if row.key in left and row.path == left[row.key]:
                    movable[row.digest].append(row)
            settled, new = {}, []
            erased = files.erased(connection, [sound.digest for sound in sounds])
            for sound in sounds:
                here = at_path.get(sound.file.path)
                if (here is None or here.digest != sound.digest) and movable[sound.digest]:
                    moved = _likeliest(movable[sound.digest], sound.file)
                    if moved.key not in self.displaced:
                        at_path.pop(moved.path, None)
                    if here:
                        self._displace(connection, here)
                    settled[moved.key] = sound
                    self._update(connection, moved, sound, "moved")
                elif only_moves:
                    continue
                elif here and is_unchanged(here, sound.file):
                    self.keep(here)
                    settled[here.key] = sound
                elif (
                    here
                    and here.digest != sound.digest
                    and sound.digest in erased
                    and not self._restore_erased
                ):
                    self.erased.append(sound.file.path)
                elif here:
                    settled[here.key] = sound
                    self._update(connection, here, sound, "changed")
                else:
                    new.append(sound)
            settled |= self._add(connection, new)
            self._seen_key = state.read(connection).last_key
        return settled

    def mark(self, chosen: Sequence[Row], *, offline: bool) -> None:
        for batch in batches(chosen, 500):
            with self._database.write() as connection:
                paths = {row.key: row.path for row in batch}
                rows = [row for row in files.with_keys(connection, list(paths)) if row.path == paths[row.key]]
                files.set_offline(connection, [row.key for row in rows], offline=offline)
                if not offline:
                    missed = [row.key for row in rows if row.error_code == AudioGone.code]
                    jobs.index_again(connection, jobs.Lane.BULK, missed)

    def _left_behind(self, sounds: Sequence[Sound]) -> dict[int, bytes | None]:
        """The recordings with the content of these files whose own file is gone, and where it was.

        The file system is asked here, outside the transaction, as a stalled share must not hold the lock.
        """
        with self._database.read() as connection:
            alike = files.with_digests(connection, [sound.digest for sound in sounds], up_to=self._older)
        alike = [row for row in alike if row.key not in self.outcomes]
        spellings = {_spelling(sound.file.path): sound.file.path for sound in sounds if alike}
        return {
            row.key: row.path
            for row in alike
            if not (row.path and is_in_place(row)) or _is_respelled(row.path, spellings)
        }

    def _at_paths(self, connection: Connection, sounds: Sequence[Sound]) -> dict[bytes, Row]:
        newer = files.added_after(connection, self._seen_key)
        self.known |= {row.path: row for row in newer if row.path and self._is_ours(row.path)}
        keys = [self.known[sound.file.path].key for sound in sounds if sound.file.path in self.known]
        return {row.path: row for row in files.with_keys(connection, keys)}

    def _displace(self, connection: Connection, recording: Row) -> None:
        """Its path now holds another recording's audio. It keeps its prints, and its file may yet turn up."""
        self.displaced[recording.key] = recording
        recordings.update(connection, recording.key, path=None, offline=True)

    def _update(self, connection: Connection, recording: Row, sound: Sound, outcome: Outcome) -> None:
        was_at = self.displaced.get(recording.key, recording).path
        follows_file = was_at and recording.name == default_name(was_at)
        name = default_name(sound.file.path) if follows_file else recording.name
        recordings.update(connection, recording.key, name=name, **_columns(sound))
        files.set_offline(connection, [recording.key], offline=False)
        # A worker may be about to fail on the old path; queuing afresh takes the job from it.
        if not is_unchanged(recording, sound.file) or recording.status != "ready":
            jobs.index_again(connection, jobs.Lane.BULK, [recording.key])
        self.outcomes[recording.key] = outcome

    def _add(self, connection: Connection, sounds: Sequence[Sound]) -> dict[int, Sound]:
        marks = {sound: (sound.digest, recordings.path_digest(sound.file.path)) for sound in sounds}
        erased = files.erased(connection, [digest for pair in marks.values() for digest in pair])
        if erased and self._restore_erased:
            files.forget_erased(connection, erased)
        elif erased:
            self.erased += [sound.file.path for sound in sounds if not erased.isdisjoint(marks[sound])]
            sounds = [sound for sound in sounds if erased.isdisjoint(marks[sound])]
        if not sounds:
            return {}
        rows = [_columns(sound) | {"name": default_name(sound.file.path)} for sound in sounds]
        keys = recordings.add(connection, rows)
        jobs.enqueue(connection, jobs.Lane.BULK, keys)
        self.outcomes.update(dict.fromkeys(keys, "new"))
        return dict(zip(keys, sounds, strict=True))


def _columns(sound: Sound) -> dict[str, Any]:
    path, size, changed = sound.file
    return {"path": path, "file_size": size, "file_changed": changed, "digest": sound.digest}


def _is_respelled(path: bytes, others: Mapping[str, bytes]) -> bool:
    """The same file can be reached through a link, or in other capitals on macOS and Windows."""
    with suppress(OSError):
        other = others.get(_spelling(path), path)
        return other != path and Path(os.fsdecode(path)).samefile(os.fsdecode(other))
    return False


def _spelling(path: bytes) -> str:
    return os.fsdecode(os.path.realpath(path)).casefold()


def _likeliest(candidates: list[Row], file: File) -> Row:
    """Take, from recordings of identical content, the one that this file most likely was."""

    def likeness(position: int) -> tuple[bool, int]:
        from_the_end = zip(reversed(candidates[position].path or b""), reversed(file.path), strict=False)
        return is_unchanged(candidates[position], file), sum(takewhile(bool, starmap(eq, from_the_end)))

    # A folder moves in the order in which it was walked, so among very many copies the first few will do.
    return candidates.pop(max(range(min(len(candidates), 100)), key=likeness))
