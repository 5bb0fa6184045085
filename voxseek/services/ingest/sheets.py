"""A spreadsheet that gives files their names, dates and metadata."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePath
from typing import get_args

from voxseek.common import limits
from voxseek.common.tables import Row, read_table
from voxseek.errors import InvalidInput
from voxseek.inputs import RecordingChange
from voxseek.services.ingest.sheet_dates import DateOrder, read_dates
from voxseek.store import files, recordings
from voxseek.store.database import Database, batches
from voxseek.store.database import Row as StoredRow

_PATH = ("path", "file", "filename", "file_name", "filepath", "file_path")
_DATE = ("recorded_at", "recordedat", "date_recorded", "recording_date", "recorded", "date")

Parts = tuple[str, ...]


@dataclass(frozen=True)
class Entry:
    line: int
    path: str
    change: RecordingChange


class Sheet:
    """Reading it checks every row, so a mistake stops an import before it starts."""

    def __init__(self, path: Path, dates: DateOrder | None) -> None:
        if dates not in (None, *get_args(DateOrder)):
            raise InvalidInput("dates must be dmy, mdy or ymd.")
        self._folder = path.absolute().parent
        rows = read_table(path, required=[_PATH])
        if not rows:
            raise InvalidInput(f"{path} has no rows below its header.")
        date_column = rows[0].header(*_DATE)
        moments = read_dates(rows, date_column, dates) if date_column else [None] * len(rows)
        special = [rows[0].header(*names) for names in (_PATH, ["name"], _DATE)]
        self.entries: dict[str, Entry] = {}
        for row, moment in zip(rows, moments, strict=True):
            entry = _entry(row, special, moment)
            earlier = self.entries.setdefault(entry.path or f"\0{row.line}", entry)
            if earlier.change != entry.change:
                raise row.error(f'"{entry.path}" is on line {earlier.line} too, with other values. Keep one.')

    def apply(
        self, database: Database, keys: Mapping[bytes, int], roots: Sequence[Path]
    ) -> tuple[int, list[tuple[Entry, str]]]:
        """Describe the recordings at these paths. Returns how many changed, and the rows left over."""
        chosen: dict[int, Entry] = {}
        unused, changed = [], 0
        for entry, found in self._matches(keys, roots):
            if not found:
                unused.append((entry, "It matches no indexed file."))
            elif len(found) > 1:
                unused.append((entry, f"It matches {len(found):,} files. Give more of its path."))
            elif (earlier := chosen.setdefault(found[0], entry)).change != entry.change:
                unused.append((entry, f"Line {earlier.line} describes the same file."))
        for batch in batches(list(chosen), 200):
            with database.read() as connection:
                due = [row.key for row in files.whole(connection, batch) if _differs(row, chosen[row.key])]
            if not due:
                continue
            with database.write() as connection:
                for recording in files.whole(connection, due):
                    change = chosen[recording.key].change
                    moment = change.recorded_at.timestamp() if change.recorded_at else None
                    try:
                        recordings.describe(connection, recording, change.metadata, moment)
                    except InvalidInput as error:
                        unused.append((chosen[recording.key], str(error)))
                        continue
                    recordings.update(connection, recording.key, name=change.name or recording.name)
                    changed += 1
        return changed, sorted(unused, key=lambda pair: pair[0].line)

    def _matches(self, keys: Mapping[bytes, int], roots: Sequence[Path]) -> Iterator[tuple[Entry, list[int]]]:
        """A path counts from the sheet's folder, or from an indexed one, or is the end of a file's path."""
        places = {key: PurePath(os.fsdecode(path)).parts for path, key in keys.items()}
        folders = {root.parts for root in roots}

        @cache
        def by_ending(depth: int) -> dict[Parts, list[int]]:
            endings = defaultdict(list)
            for key, parts in places.items():
                ending = _loosely(parts[-depth:])
                for name in {ending[-1], PurePath(ending[-1]).stem}:
                    endings[(*ending[:-1], name)].append(key)
            return endings

        for entry in self.entries.values():
            written = PurePath(entry.path.replace("\\", "/"))
            beside = os.fsencode(self._folder / written)
            if not written.parts or b"\0" in beside:
                yield entry, []
            elif os.path.isfile(beside):  # noqa: PTH113
                spellings = (os.path.normpath(beside), os.path.realpath(beside))
                yield entry, [keys[path] for path in spellings if path in keys][:1]
            else:
                if re.match(
                    r"[A-Za-z]:|//", written.as_posix()
                ):  # From another machine, so only its end can fit.
                    endings = (PurePath(*written.parts[first:]) for first in range(1, len(written.parts)))
                    written = next(
                        (end for end in endings if _loosely(end.parts) in by_ending(len(end.parts))), written
                    )
                depth = len(written.parts)
                loose = by_ending(depth).get(_loosely(written.parts), [])
                exact = [key for key in loose if places[key][-depth:] == written.parts] or loose
                yield entry, [key for key in exact if places[key][:-depth] in folders] or exact


def _entry(row: Row, special: Sequence[str | None], moment: object) -> Entry:
    metadata = {
        header.removeprefix("meta."): cell or None
        for header, cell in row.cells.items()
        if header not in special
    }
    if sum(map(bool, metadata.values())) > limits.METADATA_KEYS:
        raise row.error(f"a recording takes at most {limits.METADATA_KEYS} columns of metadata.")
    try:
        change = RecordingChange.checked(name=row.get("name") or None, recorded_at=moment, metadata=metadata)
    except InvalidInput as error:
        raise row.error(str(error)) from None
    return Entry(row.line, row.get(*_PATH), change)


def _differs(recording: StoredRow, entry: Entry) -> bool:
    change = entry.change
    return (
        change.name not in (None, recording.name)
        or bool(change.recorded_at and change.recorded_at.timestamp() != recording.recorded_at)
        or any(recording.metadata.get(key) != value for key, value in change.metadata.items())
    )


def _loosely(parts: Parts) -> Parts:
    """macOS takes accents apart in file names, and Windows ignores capitals."""
    return tuple(unicodedata.normalize("NFC", part).casefold() for part in parts)
