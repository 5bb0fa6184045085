"""Sidecar files: the transcripts beside recordings. docs/using/turns.md states the rules."""

# Paths are bytes here, as the archive stores them.
# ruff: noqa: PTH122

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from voxseek.common import limits
from voxseek.common.transcript import Transcript
from voxseek.errors import AudioGone, VoxseekError
from voxseek.files.paths import File, readable, split
from voxseek.files.s3 import BucketUnavailable
from voxseek.services.ingest.survey import Survey
from voxseek.services.ingest.walking import LeftOut, unreadable
from voxseek.services.transcripts.cues import NoWords
from voxseek.services.transcripts.words import read_transcript
from voxseek.store import files, places, recordings, transcripts
from voxseek.store.database import Database, Row, batches

_SUFFIXES = (b".json", b".vtt", b".srt")  # Best first: only JSON has word times.
_LANGUAGE = re.compile(rb"\.[a-z]{2,3}([-_][a-z0-9]{2,8}){0,2}", re.IGNORECASE)
_ALONE = "It is no audio, and no recording beside it has its name."
_SENT = "Its recording keeps the transcript that was sent for it."
_SET_ASIDE = "It is for the file's earlier sound, or its words were erased. Save it again to take it in."


class Sidecars:
    """What one run does about them, after every sound has its recording."""

    def __init__(self, database: Database, survey: Survey) -> None:
        self._database, self._survey = database, survey
        self._unclaimed: set[bytes] = set()
        self._folders: dict[bytes, dict[bytes, list[tuple[bytes, bool]]] | None] = {}
        self._left_out: list[LeftOut] = []
        self.changed = 0

    def hold_back(self, file: File) -> bool:
        """Whether the walk has met what may be a transcript."""
        if may_be := file.path.lower().endswith(_SUFFIXES):
            self._unclaimed.add(file.path)
        return may_be

    def follow(self, found: Mapping[bytes, int]) -> list[LeftOut]:
        """Bring the transcripts of the recordings at these paths up to date."""
        with self._database.read() as connection:
            due = set(transcripts.sidecars_seen(connection, list(set(found.values()))))
        due |= {key for path, key in found.items() if self._beside(path, found)}
        for keys in batches(sorted(due), 500):
            paths: defaultdict[int, list[bytes]] = defaultdict(list)
            with self._database.snapshot() as connection:
                for place in places.of_recordings(connection, keys):
                    paths[place.recording_key] += [] if place.missing else [place.path]
                rows, sources = files.whole(connection, keys), transcripts.sources(connection, keys)
                seen = transcripts.sidecars_seen(connection, keys)
            for row in rows:
                beside = [self._beside(path, found) for path in paths[row.key]]
                if beside and None not in beside:
                    candidates = _best_first(one for some in beside for one in some or [])
                    self._follow_one(row, candidates, sources.get(row.key), seen.get(row.key, {}))
        return self._left_out + [LeftOut(path, _ALONE, False) for path in self._unclaimed]

    def _beside(self, path: bytes, sounds: Mapping[bytes, int]) -> list[tuple[bytes, bool]] | None:
        """The paths of its sidecars, and whether each names a language. None if the folder cannot be read."""
        folder, name = split(path)
        if folder not in self._folders:
            self._folders[folder] = _by_stem(self._survey, folder, sounds)
        if (stems := self._folders[folder]) is None:
            return None
        return [one for stem in {name, os.path.splitext(name)[0]} for one in stems.get(stem, [])]

    def _follow_one(self, recording: Row, paths: list[bytes], held: Row | None, seen: dict[str, str]) -> None:
        self._unclaimed.difference_update(paths)
        states = {file: f"{file.size} {file.changed}" for file in map(self._survey.file_at, paths) if file}
        unread = [
            LeftOut(path, "It cannot be read.", True) for path in {*paths} - {one.path for one in states}
        ]
        # A file belongs to the sound that it was first seen beside, until it changes.
        now = {state: seen.get(state, recording.digest) for state in states.values()}
        current = held if held and held.digest == recording.digest else None
        read, source, left_out = None, None, unread
        for file, state in states.items():
            if current and current.source is None:
                left_out.append(LeftOut(file.path, _SENT, False))
            elif now[state] != recording.digest:
                left_out.append(LeftOut(file.path, _SET_ASIDE, False))
            elif current and current.source == state:
                source = state
                break
            elif isinstance(outcome := _read(file), LeftOut):
                left_out.append(outcome)
            else:
                read, source = outcome, state
                break
        self._left_out += left_out
        is_broken = any(one.failed for one in left_out)
        if current and is_broken:  # The words stay as they are until the file is mended.
            return
        is_gone = bool(current and current.source and not source)
        if not (read or is_gone or now != seen):
            return
        with self._database.write(durable=False) as connection:
            latest = recordings.find(connection, recording.key)
            same_source = transcripts.sources(connection, [recording.key]).get(recording.key) == held
            if latest and latest.digest == recording.digest and same_source:
                transcripts.note_sidecars(connection, recording.key, now)
                if read:
                    transcripts.put(connection, recording, read, source=source)
                elif is_gone:
                    transcripts.remove(connection, recording.key)
                self.changed += bool(read or is_gone)


def _by_stem(
    survey: Survey, folder: bytes, sounds: Mapping[bytes, int]
) -> dict[bytes, list[tuple[bytes, bool]]] | None:
    try:
        names = set(survey.names_in(folder))
    except (OSError, BucketUnavailable):
        return None
    stems = defaultdict(list)
    if sidecars := [name for name in names if name.lower().endswith(_SUFFIXES)]:
        own = {name for name in names if folder + name in sounds}
        own |= {os.path.splitext(name)[0] for name in own}
        for name in sidecars:
            stem = os.path.splitext(name)[0]
            shorter, language = os.path.splitext(stem)
            # x.de.srt is for x.de.mp3 if there is one, and x.wav.srt is never for x.mp3.
            in_language = stem not in own and stem not in names and bool(_LANGUAGE.fullmatch(language))
            stems[shorter if in_language else stem].append((folder + name, in_language))
    return stems


def _best_first(candidates: Iterable[tuple[bytes, bool]]) -> list[bytes]:
    """One that names a language may be a translation."""

    def rank(candidate: tuple[bytes, bool]) -> tuple[bool, Sequence[bool], bytes]:
        path, in_language = candidate
        return in_language, [not path.lower().endswith(suffix) for suffix in _SUFFIXES], path

    return [path for path, _ in sorted(set(candidates), key=rank)]


def _read(file: File) -> Transcript | LeftOut:
    try:
        with readable(file).open("rb") as opened:
            content = opened.read(limits.DOCUMENT_BYTES + 1)
    except OSError as error:
        return unreadable(file.path, error)
    except AudioGone as error:
        return LeftOut(file.path, str(error), True)
    try:
        return read_transcript(content, None)
    except VoxseekError as error:
        # Many programs keep JSON of their own beside a file.
        is_other = file.path.lower().endswith(b".json") and not re.search(rb'"(segments|words)"', content)
        return LeftOut(file.path, str(error), not (is_other or isinstance(error, NoWords)))
