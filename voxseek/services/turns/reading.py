"""Turns that users bring: RTTM, Audacity labels, or the JSON that Voxseek gives."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterator
from itertools import takewhile
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from voxseek.common.spans import Span
from voxseek.errors import InvalidInput
from voxseek.inputs import explain

_RTTM_KINDS = {"SPEAKER", "SPKR-INFO", "SEGMENT", "LEXEME", "NON-LEX", "NON-SPEECH", "NOSCORE"}
# RTTM's comments start with ";;", and the lines on which Audacity keeps frequencies with a backslash.
# A spreadsheet's errors start with "#" too, but a time follows them.
_COMMENT = re.compile(r";;|\\|#(?![^\t]*\t[0-9])")
_QUOTED_CELL = re.compile(r'(?<![^\t])"((?:[^"\t]|"")*)"(?![^\t])')
_CONFIDENCE = re.compile(r"<NA>|[-+0-9.,e]*[0-9]")


class LabelledTurn(NamedTuple):
    where: str  # for messages
    label: str
    channel: int | None  # None where the format has no channels
    span: Span
    name: str | None


class _JsonTurn(BaseModel):
    start: float
    end: float
    channel: int | None = None
    voice_id: str | None = None
    speaker: str | None = None


class _JsonTurns(BaseModel):
    turns: list[_JsonTurn]


def read_turns(content: bytes, own_names: Collection[str]) -> list[LabelledTurn]:
    """`own_names` are what an RTTM file of several recordings may call this one."""
    text, lines = _lines(content)
    if not lines:
        raise InvalidInput('The file holds no turns. To say that nobody talks, send {"turns": []}.')
    if lines[0][1].startswith("{"):
        return _checked(list(_from_json(text)))
    if lines[0][1].split()[0].upper() not in _RTTM_KINDS:
        return _checked([_from_audacity(where, line) for where, line in lines])
    by_file, spellings = read_rttm(content), {re.sub(r"\s", "_", _composed(name)) for name in own_names}
    files = [file for file in by_file if file in spellings or len(by_file) == 1]
    if len(files) != 1:
        about = ", ".join(list(by_file)[:5]) or "nothing"
        raise InvalidInput(f"The RTTM file must be about this recording, but has turns for {about}.")
    return by_file[files[0]]


def _lines(content: bytes) -> tuple[str, list[tuple[str, str]]]:
    try:
        text = _composed(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InvalidInput("The turns are not UTF-8 text. Save the file as UTF-8.") from None
    lines = [(f"Line {number}", _unquoted(line.strip())) for number, line in enumerate(text.splitlines(), 1)]
    return text, [(where, line) for where, line in lines if line and not _COMMENT.match(line)]


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _unquoted(line: str) -> str:
    """Spreadsheets put some cells in quotes, or all."""
    return _QUOTED_CELL.sub(lambda cell: cell[1].replace('""', '"'), line).strip()


def _checked(turns: list[LabelledTurn]) -> list[LabelledTurn]:
    for turn in turns:
        if not 0 <= turn.span.start <= turn.span.end < math.inf:
            raise InvalidInput(
                f"{turn.where}: a turn cannot go from {turn.span.start:g} s to {turn.span.end:g} s."
            )
    return turns


def _from_json(text: str) -> Iterator[LabelledTurn]:
    try:
        turns = _JsonTurns.model_validate_json(text).turns
    except ValidationError as error:
        raise InvalidInput(f"The JSON holds no list of turns: {explain(error.errors())}") from None
    for number, turn in enumerate(turns, 1):
        if not (label := turn.voice_id or turn.speaker):
            raise InvalidInput(f"Turn {number} says neither `voice_id` nor `speaker`.")
        yield LabelledTurn(f"Turn {number}", label, turn.channel, Span(turn.start, turn.end), turn.speaker)


def read_rttm(content: bytes) -> dict[str, list[LabelledTurn]]:
    """The turns of each recording that an RTTM file names."""
    by_file: dict[str, list[LabelledTurn]] = {}
    for where, line in _lines(content)[1]:
        kind, *cells = line.split()
        if kind.upper() in _RTTM_KINDS - {"SPEAKER"}:
            continue
        label = _speaker(cells[6:])
        if kind.upper() != "SPEAKER" or not label or not re.fullmatch("[0-9]{1,3}", cells[1]):
            raise InvalidInput(
                f"{where} must read: SPEAKER file channel start duration <NA> <NA> speaker <NA> <NA>"
            )
        start, length = _seconds(where, cells[2]), _seconds(where, cells[3])
        channel = max(0, int(cells[1]) - 1)  # It counts from 1, but Kaldi's tools write 0.
        turn = LabelledTurn(where, label, channel, Span(start, start + length), label.replace("_", " "))
        by_file.setdefault(cells[0], []).append(turn)
    return {file: _checked(turns) for file, turns in by_file.items()}


def _speaker(cells: list[str]) -> str:
    """Typed names have spaces, although RTTM allows none. The two numbers after the name are optional."""
    for _ in range(2):
        cells = cells[:-1] if len(cells) > 1 and _CONFIDENCE.fullmatch(cells[-1]) else cells
    return " ".join(takewhile("<NA>".__ne__, cells))


def _from_audacity(where: str, line: str) -> LabelledTurn:
    cells = line.split("\t" if line.count("\t") > 1 else None, maxsplit=2)
    if len(cells) < 3:
        raise InvalidInput(
            f"{where} is neither RTTM nor an Audacity label: a start, an end and who talks, between tabs."
        )
    label = " ".join(cells[2].split())
    return LabelledTurn(where, label, None, Span(_seconds(where, cells[0]), _seconds(where, cells[1])), label)


def _seconds(where: str, text: str) -> float:
    try:
        return float(
            text.replace(",", ".")
        )  # Audacity has written the decimal commas of its user's language.
    except ValueError:
        raise InvalidInput(f'{where}: "{text[:40]}" is not a number of seconds.') from None
