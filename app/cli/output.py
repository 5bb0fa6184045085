"""How commands print. Users' text stays text: it can hold no terminal escape and break no line."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from pydantic import BaseModel

    from voxseek.results import Segment

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, as the API answers.")


def plain(text: object) -> str:
    return re.sub("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]", " ", str(text))


def note(text: str) -> None:
    click.echo(plain(text), err=True)


def print_json(result: "BaseModel") -> None:
    click.echo(result.model_dump_json().encode())


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str) -> None:
    cells = [["" if cell is None else plain(cell) for cell in row] for row in rows]
    if not cells:
        note(empty)
        return
    cells.insert(0, list(headers))
    widths = [max(_width(row[column]) for row in cells) for column in range(len(headers))]
    padded = (
        [cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        for row in cells
    )
    click.echo("\n".join("  ".join(row).rstrip() for row in padded))


def clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}" if minutes >= 60 else f"{minutes}:{second:02}"


def times(segments: Sequence["Segment"], most: int = 4) -> str:
    shown = ", ".join(f"{clock(part.start)}-{clock(part.end)}" for part in segments[:most])
    return shown + (f" and {len(segments) - most} more" if len(segments) > most else "")


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text
    )
