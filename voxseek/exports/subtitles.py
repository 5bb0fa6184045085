"""SubRip and WebVTT: subtitles with names. Without a transcript, a cue for each turn shows who talks."""

import html
import re
import textwrap
from collections.abc import Iterator
from functools import partial
from unicodedata import east_asian_width

from voxseek.common.escaping import one_line
from voxseek.exports.annotation import Annotation
from voxseek.results import Turn

# SubRip has no escapes. An invisible word joiner keeps players from seeing a tag, a style or a timing.
_SUBRIP_MARKUP = re.compile(r"[<{\\]|--(?=>)")
_SENTENCE_BREAK = re.compile("(?<=[.?!])(?= )|(?<=[\u3002\uff01\uff1f])")
_LINE = 42  # characters, as broadcasters' guidelines have it


def srt(annotation: Annotation) -> Iterator[str]:
    for number, turn in enumerate(_cues(annotation), 1):
        text = annotation.labels[turn.voice_id] + (f": {turn.text}" if turn.text else "")
        plain = _SUBRIP_MARKUP.sub("\\g<0>\u2060", text)
        yield f"{number}\n{_timing(turn, ',')}\n{plain}\n\n"


def vtt(annotation: Annotation) -> Iterator[str]:
    yield "WEBVTT\n\n"
    for turn in _cues(annotation):
        label = html.escape(annotation.labels[turn.voice_id], quote=False)
        text = html.escape(turn.text or "", quote=False)
        yield f"{_timing(turn, '.')}\n<v {label}>{text or label}</v>\n\n"


def _cues(annotation: Annotation) -> list[Turn]:
    worded = [cue for turn in annotation.turns for cue in _split(turn)]
    return sorted(worded, key=lambda cue: cue.start) or list(annotation.turns)


def _split(turn: Turn) -> Iterator[Turn]:
    """Cues of two lines at most. A turn has no long pause, so they share its time by their length."""
    text = one_line(turn.text or "")
    is_wide = 2 * sum(east_asian_width(letter) == "W" for letter in text) > len(text)
    width = _LINE // 2 if is_wide else _LINE
    passages = [""]
    for sentence in _SENTENCE_BREAK.split(text):
        if len(passages[-1] + sentence) <= 1.5 * width:
            passages[-1] += sentence
        else:
            passages.append(sentence)
    wrapped = [_lines(passage.strip(), width) for passage in passages]
    cues = ["\n".join(lines[at : at + 2]) for lines in wrapped for at in range(0, len(lines), 2)]
    pace, start = (turn.end - turn.start) / max(1, sum(map(len, cues))), turn.start
    for cue in cues:
        yield turn.model_copy(update={"start": start, "end": (start := start + pace * len(cue)), "text": cue})


def _lines(text: str, width: int) -> list[str]:
    """As narrow as they can be without needing another, so that no word is left alone."""
    wrap = partial(textwrap.wrap, text, break_on_hyphens=False)
    fewest = len(wrap(width))
    narrowest = min(width, max([width * 2 // 3, *map(len, text.split())]))
    return next(lines for lines in map(wrap, range(narrowest, width + 1)) if len(lines) <= fewest)


def _timing(turn: Turn, point: str) -> str:
    times = (divmod(round(1000 * seconds), 1000) for seconds in (turn.start, turn.end))
    return " --> ".join(f"{s // 3600:02}:{s // 60 % 60:02}:{s % 60:02}{point}{ms:03}" for s, ms in times)
