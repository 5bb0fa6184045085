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
from voxseek.common.metadata import Values
from voxseek.common.tables import Row, parse_table, read_text, text_of
from voxseek.errors import InvalidInput
from voxseek.files.paths import as_prefix, file_at, is_object, readable, real_path, split
from voxseek.inputs import RecordingChange
from voxseek.services.ingest.sheet_dates import DateOrder, read_dates
from voxseek.store import files, recordings
from voxseek.store.database import Database, batches
from voxseek.store.database import Row as StoredRow

_PATH = ("path", "file", "filename", "file_name", "filepath", "file_path")
_DATE = ("recorded_at", "recordedat", "date_recorded", "recording_date", "recorded", "date")
_FOREIGN = re.compile(r"[A-Za-z]:|//")  # a path of a Windows machine, of which only the end can fit
_LIST = re.compile(r"(.+?) *\[([;,|]?)\]")  # the heading of a column whose cells hold several values

Parts = tuple[str, ...]


@dataclass(frozen=True)
class Entry:
    line: int
    path: str
    change: RecordingChange


class Sheet:
    """Reading it checks every row, so a mistake stops an import before it starts."""

    def __init__(self, path: str | os.PathLike[str], dates: DateOrder | None) -> None:
        if dates not in (None, *get_args(DateOrder)):
            raise InvalidInput("dates must be dmy, mdy or ymd.")
        if is_object(real := real_path(path)):
            self._folder, text = split(real)[0], _object_text(real)
        else:
            self._folder, text = os.fsencode(Path(path).absolute().parent), read_text(Path(path))
        rows = parse_table(os.fspath(path), text, required=[_PATH])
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
        self, database: Database, keys: Mapping[bytes, int], roots: Sequence[bytes]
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
                due = [row.key for row in files.whole(connection, batch) if _is_due(row, chosen[row.key])]
            if not due:
                continue
            with database.write() as connection:
                for recording in files.whole(connection, due):
                    change, description = _description(recording, chosen[recording.key].change)
                    metadata, from_sheet = _metadata(recording, change)
                    try:
                        recordings.describe(connection, recording, metadata, change.recorded_at)
                    except InvalidInput as error:
                        unused.append((chosen[recording.key], str(error)))
                        continue
                    name = change.name or recording.name
                    recordings.update(
                        connection,
                        recording.key,
                        name=name,
                        sheet_metadata=from_sheet,
                        sheet_description=description,
                    )
                    changed += _changes(recording, change)
        return changed, sorted(unused, key=lambda pair: pair[0].line)

    def _matches(
        self, keys: Mapping[bytes, int], roots: Sequence[bytes]
    ) -> Iterator[tuple[Entry, list[int]]]:
        """A path counts from the sheet's folder, or from an indexed one, or is the end of a file's path."""
        owners = {_parts(path): key for path, key in keys.items()}
        tops = {_parts(as_prefix(root)) for root in roots}
        prefixes = [as_prefix(root) for root in roots if is_object(root)]
        rows = [(entry, PurePath(entry.path.replace("\\", "/"))) for entry in self.entries.values()]
        named_folders = {_loosely(folder.parts) for _, written in rows for folder in written.parents}

        @cache
        def by_ending(depth: int) -> dict[Parts, list[Parts]]:
            endings = defaultdict(list)
            for parts in owners:
                ending = _loosely(parts[-depth:])
                for name in {ending[-1], PurePath(ending[-1]).stem}:
                    endings[(*ending[:-1], name)].append(parts)
            return endings

        def ending_in(end: Parts) -> list[Parts]:
            loose = by_ending(len(end)).get(_loosely(end), [])
            exact = [parts for parts in loose if parts[-len(end) :] == end] or loose
            return [parts for parts in exact if parts[: -len(end)] in tops] or exact

        def is_same_folder(foreign: Parts, own: Parts) -> bool:
            """Whether a folder of another machine can be ours under another name, and not one beside it."""
            if len(foreign) <= (3 if foreign[0] == "//" else 1):  # a share or a drive
                return True
            theirs, ours = _loosely(foreign), _loosely(own)
            is_below_a_path = any(own[:depth] in tops for depth in range(len(own)))
            is_beside = theirs[-2:-1] == ours[-2:-1] or (*theirs[:-1], *ours[-1:]) in named_folders
            return not (is_below_a_path or is_beside)

        for entry, written in rows:
            parts, key = written.parts, entry.path.encode()
            if is_object(key) or is_object(self._folder):
                beside = key if is_object(key) else self._folder + key
                is_beside, spellings = beside in keys, [beside]
            else:
                beside = os.path.join(self._folder, os.fsencode(written))  # noqa: PTH118
                is_beside = b"\0" not in beside and file_at(beside) is not None
                spellings = [os.path.normpath(beside), os.path.realpath(beside)] if is_beside else []
            # A key is tried as it is written, since it may hold backslashes or several slashes in a row.
            found = [keys[path] for path in spellings if path in keys][:1]
            found = found or [keys[prefix + key] for prefix in prefixes if prefix + key in keys]
            if found or is_beside or not parts or b"\0" in key:
                pass
            elif _FOREIGN.match(written.as_posix()):
                cut = next((cut for cut in range(1, len(parts)) if ending_in(parts[cut:])), 0)
                alike = ending_in(parts[cut:]) if cut else []
                found = [owners[one] for one in alike if is_same_folder(parts[:cut], one[: cut - len(parts)])]
            else:
                found = [owners[one] for one in ending_in(parts)]
            yield entry, list(dict.fromkeys(found))


def _object_text(path: bytes) -> str:
    if (file := file_at(path)) is None:
        raise InvalidInput(f"Cannot read {path.decode()}: there is no such object.")
    with readable(file).open("rb") as opened:
        return text_of(path.decode(), opened.read())


def _parts(path: bytes) -> Parts:
    if is_object(path):
        return ("s3:", *path.decode().removeprefix("s3://").removesuffix("/").split("/"))
    return PurePath(os.fsdecode(path)).parts


def _entry(row: Row, special: Sequence[str | None], moment: object) -> Entry:
    metadata = _labels(row, special)
    if sum(map(bool, metadata.values())) > limits.METADATA_KEYS:
        raise row.error(f"a recording takes at most {limits.METADATA_KEYS} columns of metadata.")
    try:
        change = RecordingChange.checked(name=row.get("name") or None, recorded_at=moment, metadata=metadata)
    except InvalidInput as error:
        raise row.error(str(error)) from None
    return Entry(row.line, row.get(*_PATH), change)


def _labels(row: Row, special: Sequence[str | None]) -> dict[str, list[str] | None]:
    """Only a heading that ends in [], [;], [,] or [|] splits its cells. [] splits at ; and |."""
    labels: dict[str, list[str]] = {}
    for header, cell in row.cells.items():
        if header not in special:
            listed = _LIST.fullmatch(header)
            values = re.split(f"[{listed[2] or ';|'}\n]", cell) if listed else [cell]
            key = (listed[1] if listed else header).removeprefix("meta.")
            labels.setdefault(key, []).extend(filter(None, map(str.strip, values)))
    return {key: values or None for key, values in labels.items()}


def _description(recording: StoredRow, change: RecordingChange) -> tuple[RecordingChange, dict[str, str]]:
    """The change less a name or date that a sheet has set before, and what sheets have then set."""
    before = recording.sheet_description
    cells = {field: str(cell) for field in ("name", "recorded_at") if (cell := getattr(change, field))}
    repeated = [field for field, cell in cells.items() if before.get(field) == cell]
    return change.model_copy(update=dict.fromkeys(repeated)), before | cells


def _metadata(
    recording: StoredRow, change: RecordingChange
) -> tuple[dict[str, Values | None], dict[str, Values]]:
    """The change to make, and what sheets have then set.

    Edits by hand outlast a cell that has not changed, and an empty one takes back only what a sheet set.
    """
    before = recording.sheet_metadata
    cells: dict[str, Values | None] = {
        key: value
        for key, value in change.metadata.items()
        if (value or None) != before.get(key) and (value or before[key] == recording.metadata.get(key))
    }
    return cells, {key: value for key, value in (before | change.metadata).items() if value}


def _changes(recording: StoredRow, change: RecordingChange) -> bool:
    date = recordings.given_date(change.recorded_at)
    return (
        change.name not in (None, recording.name)
        or any(getattr(recording, name) != value for name, value in date.items() if name != "date_given")
        or any(recording.metadata.get(key) != value for key, value in _metadata(recording, change)[0].items())
    )


def _is_due(recording: StoredRow, entry: Entry) -> bool:
    change, description = _description(recording, entry.change)
    applied = (_metadata(recording, change)[1], description)
    return _changes(recording, change) or applied != (recording.sheet_metadata, recording.sheet_description)


def _loosely(parts: Parts) -> Parts:
    """macOS takes accents apart in file names, and Windows ignores capitals."""
    return tuple(unicodedata.normalize("NFC", part).casefold() for part in parts)
