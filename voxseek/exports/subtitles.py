"""SubRip and WebVTT, with a cue for each turn. A turn without words shows only who talks."""

import html
import re
from collections.abc import Iterator

from voxseek.common.escaping import one_line
from voxseek.exports.annotation import Annotation
from voxseek.results import Turn

# SubRip has no escapes. An invisible word joiner keeps players from seeing a tag, a style or a timing.
_SUBRIP_MARKUP = re.compile(r"[<{\\]|--(?=>)")


def srt(annotation: Annotation) -> Iterator[str]:
    for number, turn in enumerate(annotation.turns, 1):
        text = annotation.labels[turn.voice_id] + (f": {one_line(turn.text)}" if turn.text else "")
        plain = _SUBRIP_MARKUP.sub("\\g<0>\u2060", text)
        yield f"{number}\n{_timing(turn, ',')}\n{plain}\n\n"


def vtt(annotation: Annotation) -> Iterator[str]:
    yield "WEBVTT\n\n"
    for turn in annotation.turns:
        label = html.escape(annotation.labels[turn.voice_id], quote=False)
        text = html.escape(one_line(turn.text or ""), quote=False)
        yield f"{_timing(turn, '.')}\n<v {label}>{text or label}</v>\n\n"


def _timing(turn: Turn, point: str) -> str:
    times = (divmod(round(1000 * seconds), 1000) for seconds in (turn.start, turn.end))
    return " --> ".join(f"{s // 3600:02}:{s // 60 % 60:02}:{s % 60:02}{point}{ms:03}" for s, ms in times)
