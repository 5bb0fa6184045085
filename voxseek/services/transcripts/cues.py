"""Parsing SubRip, WebVTT and Whisper's JSON into cues of plain text."""

import html
import re
import unicodedata
from collections.abc import Iterator
from typing import Annotated, NamedTuple

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from voxseek.errors import InvalidInput
from voxseek.inputs import explain

_LONGEST_CUE = 10_000  # characters. The parsers take quadratic time on some.
_LIKE_A_TIMING = re.compile(r"\s*-?\d+:[\d:.,\s]*[-\u2013\u2014]+\s?>")
_SRT_TIME, _VTT_TIME = r"\d\d?:[0-5]?\d:[0-5]?\d[,.]\d{1,3}", r"(\d{1,2}:)?[0-5]?\d:[0-5]?\d\.\d{3}"
_MARKUP = re.compile(r"<rt>[^<]*</rt>|</?[a-zA-Z][^<>]*>|<[\d:.]+>|\{\\[^{}]*\}|\x1b\[[\d;]*m")

Time = Annotated[float, Field(ge=0, le=1e9)]


class Word(BaseModel):
    text: str = Field(validation_alias=AliasChoices("word", "text"))
    start: Time | None = None  # WhisperX gives numbers no time.
    end: Time | None = None


class Cue(NamedTuple):
    start: float
    end: float
    lines: list[str]
    words: list[Word] | None = None


class NoWords(InvalidInput):
    """Whisper writes such a file for a recording in which nobody talks."""


class _WhisperSegment(BaseModel):
    start: Time
    end: Time
    text: str = ""
    words: list[Word] | None = None


class _Whisper(BaseModel):
    segments: list[_WhisperSegment] | None = None
    words: list[Word] | None = None  # OpenAI's API has them apart from the segments.


def read_cues(content: bytes) -> list[Cue]:
    """The content says which format it is."""
    try:
        text = unicodedata.normalize("NFC", content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InvalidInput("The transcript is not UTF-8 text. Save the file as UTF-8.") from None
    cues = _from_whisper(text) if text.lstrip().startswith("{") else _from_subtitles(text)
    for number, cue in enumerate(cues, 1):
        if cue.end < cue.start:
            raise InvalidInput(f"Cue {number} cannot go from {cue.start:g} s to {cue.end:g} s.")
    return sorted(cues, key=lambda cue: cue.start)


def _from_whisper(text: str) -> list[Cue]:
    try:
        found = _Whisper.model_validate_json(text)
    except ValidationError as error:
        raise InvalidInput(f"It is not Whisper's JSON: {explain(error.errors()[:5]).lstrip(': ')}") from None
    if found.words and not any(segment.words for segment in found.segments or []):
        return [Cue(word.start or 0, word.end or word.start or 0, [], [word]) for word in found.words]
    if found.segments is None:
        raise InvalidInput("It is not Whisper's JSON: it has no `segments`.")
    return [Cue(one.start, one.end, [one.text], one.words) for one in found.segments]


def _from_subtitles(text: str) -> list[Cue]:
    import pysubs2
    import webvtt

    is_vtt, lines = text.lstrip().startswith("WEBVTT"), re.split(r"\r*\n|\r", text)
    timings = _count_timings(lines, is_vtt)
    if is_vtt:
        captions = webvtt.from_string("\n".join(lines).lstrip()).captions
        parsed = [(_seconds(one.start), _seconds(one.end), one.raw_text) for one in captions]
    else:
        # The parser takes a number that ends a cue for that of the next, so the last cue gets one too.
        events = pysubs2.SSAFile.from_string("\n".join([*lines, "", "0"]), "srt", keep_html_tags=True)
        parsed = [(one.start / 1000, one.end / 1000, one.text.replace(r"\N", "\n")) for one in events]
    if len(parsed) != timings:
        raise InvalidInput(f"The file has {timings:,} lines of times, but {len(parsed):,} cues were read.")
    cues = []
    for start, end, marked_up in parsed:
        plain = html.unescape(_MARKUP.sub("", marked_up))
        cues.append(Cue(start, end, [line.strip() for line in plain.splitlines() if line.strip()]))
    return list(_without_roll_up(cues))


def _count_timings(lines: list[str], is_vtt: bool) -> int:
    """Both parsers pass over a cue whose times they cannot read, so those are refused here."""
    time, example = (_VTT_TIME, "00:01:02.500") if is_vtt else (_SRT_TIME, "00:01:02,500")
    timing, count, length = re.compile(rf"\s*{time}\s*-->\s*{time}(\s|$)"), 0, 0
    for number, line in enumerate(lines, 1):
        length += len(line) + 1
        if timing.match(line):
            count, length = count + 1, len(line)
        elif _LIKE_A_TIMING.match(line[:100]):
            raise InvalidInput(f"Line {number} must hold two times, as in {example} --> {example}.")
        if count and length > _LONGEST_CUE:
            raise InvalidInput(f"Line {number}: a cue takes at most {_LONGEST_CUE:,} characters.")
    if not count:
        raise NoWords("The file holds no cues. Send SRT, WebVTT or Whisper's JSON, as UTF-8.")
    return count


def _seconds(clock: str) -> float:
    return sum(float(part) * 60.0**power for power, part in enumerate(reversed(clock.split(":"))))


def _without_roll_up(cues: list[Cue]) -> Iterator[Cue]:
    """Live and automatic captions show a line again above the next one, or alone for an instant."""
    for before, cue in zip([Cue(0, 0, []), *cues], cues, strict=False):
        rolls = cue.start - before.end < 0.05 and (len(cue.lines) > 1 or cue.end - cue.start < 0.05)
        repeats = rolls and cue.lines[:1] == before.lines[-1:]
        yield cue._replace(lines=cue.lines[1:]) if repeats else cue
