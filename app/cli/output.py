"""How commands print. Users' text stays text: it can hold no terminal escape and break no line."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from voxseek.commandline.terminal import escaped

if TYPE_CHECKING:
    from pydantic import BaseModel

    from voxseek.results import Segment

_PAUSE_SECONDS = 2.0  # A table shows a voice's segments as one turn across a pause up to this long.

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, as the API answers.")


def note(text: str) -> None:
    click.echo(escaped(text), err=True)


def note_undated(count: int) -> None:
    from voxseek.results import undated_notice

    if count:
        note(undated_notice(count))


def print_json(result: "BaseModel") -> None:
    click.echo(escaped(result.model_dump_json()).encode())


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str) -> None:
    cells = [["" if cell is None else escaped(cell) for cell in row] for row in rows]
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
    turns: list[tuple[float, float]] = []
    for part in segments:
        start = turns.pop()[0] if turns and part.start - turns[-1][1] <= _PAUSE_SECONDS else part.start
        turns.append((start, part.end))
    shown = ", ".join(f"{clock(start)}-{clock(end)}" for start, end in turns[:most])
    return shown + (f" and {len(turns) - most} more" if len(turns) > most else "")


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text
    )
