"""Users' tables, as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path

from voxseek.errors import InvalidInput

_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 50


@dataclass(frozen=True)
class Row:
    path: Path | str
    line: int
    cells: dict[str, str]  # every named column, under its header as the user spelled it
    delimiter: str = ","

    def header(self, *names: str) -> str | None:
        """The user's spelling of the first of these columns that the table has."""
        spellings = {column_key(header): header for header in self.cells}
        return next((spellings[key] for key in map(column_key, names) if key in spellings), None)

    def get(self, *names: str) -> str:
        """The text in the first of these columns that the table has; empty when it has none."""
        header = self.header(*names)
        return "" if header is None else self.cells[header]

    def error(self, cause: str) -> InvalidInput:
        return line_error(self.path, self.line, cause)


def column_key(header: str) -> str:
    """What is left of a header without its case, padding and word separators."""
    return re.sub(r"[\s_-]+", "_", header.strip().casefold())


def line_error(path: Path | str, line: int, cause: str) -> InvalidInput:
    return InvalidInput(f"{path}, line {line}: {cause}")


def read_text(path: Path) -> str:
    try:
        return text_of(path, path.read_bytes())
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error


def text_of(path: Path | str, content: bytes) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InvalidInput(f'{path} is not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8".') from error


def read_table(path: Path, *, required: Sequence[Sequence[str]]) -> list[Row]:
    return parse_table(path, read_text(path), required=required)


def parse_table(path: Path | str, text: str, *, required: Sequence[Sequence[str]]) -> list[Row]:
    """The rows under the first line that names every required column, each by any of its names."""
    delimiter, header_line, headers = _find_header(path, text, required)
    keys = [column_key(header) for header in headers]
    for header, key in zip(headers, keys, strict=True):
        if key and keys.count(key) > 1:
            raise line_error(path, header_line, f'two columns are called "{header}". Rename one.')

    rows = []
    for line, cells in _records(path, text, delimiter, after=header_line):
        if [column_key(cell) for cell in cells] == keys:  # Tables that were pasted together repeat it.
            continue
        if any(cells[len(headers) :]):
            cause = f"{len(cells)} cells under {len(headers)} columns. Quote values that hold {delimiter!r}."
            raise line_error(path, line, cause)
        named = {header: cell for header, cell in zip_longest(headers, cells, fillvalue="") if header}
        rows.append(Row(path, line, named, delimiter))
    return rows


def spreadsheet_safe(text: str) -> str:
    """Keep a spreadsheet from running a text cell as a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n")) else text


def _find_header(
    path: Path | str, text: str, required: Sequence[Sequence[str]]
) -> tuple[str, int, list[str]]:
    """The delimiter, line and cells of the header, which may stand below a title."""
    top = list(islice(io.StringIO(text), _HEADER_WITHIN_LINES))
    candidates = []
    for delimiter in _DELIMITERS:
        reader = csv.reader(top, delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                keys = {column_key(cell) for cell in cells}
                missing = [names for names in required if keys.isdisjoint(map(column_key, names))]
                candidates.append((missing, reader.line_num, delimiter, [cell.strip() for cell in cells]))
        except csv.Error as error:
            raise line_error(path, reader.line_num, f"this is not a table ({error}).") from error
    candidates = [candidate for candidate in candidates if any(candidate[3])]
    if not candidates:
        raise InvalidInput(f"{path} is empty.")

    missing, line, delimiter, headers = min(candidates, key=lambda c: (len(c[0]), c[1], -len(c[3])))
    if missing:
        wanted = " and no ".join("column " + " or ".join(f'"{name}"' for name in names) for names in missing)
        raise line_error(path, line, f"the header has no {wanted}. It reads: {', '.join(headers)[:200]}")
    return delimiter, line, headers


def _records(path: Path | str, text: str, delimiter: str, *, after: int) -> Iterator[tuple[int, list[str]]]:
    """The rows below line `after` that hold anything, each with the line on which it starts."""
    # The closing blank line stays a row of its own unless an open quote has swallowed the rest of the file.
    lines = chain(islice(io.StringIO(text), after, None), ["\n"])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = line = after + 1
    cells: list[str] = []
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, [cell.strip() for cell in cells]
            start, line = line, after + reader.line_num + 1
    except csv.Error as error:
        raise line_error(path, line, f"this is not a table row ({error}). Is a quote left open?") from error
    if cells:
        raise line_error(path, start, "a quote is opened and never closed.")
