"""CMX 3600 edit decision lists: an event for each turn, with a marker in Avid's and in Resolve's notation."""

from collections.abc import Iterable, Iterator
from itertools import chain, count

from voxseek.common.escaping import one_line
from voxseek.common.timecode import FrameRate, Timecode
from voxseek.exports.annotation import Annotation
from voxseek.results import Turn

_TITLE_LENGTH = 70
_WORDS_LENGTH = 120


def markers(annotation: Annotation, assumed: FrameRate) -> Iterator[str]:
    """The turns of one recording, each at its own time. Those that overlap go to further audio tracks."""
    timecode = annotation.timecode or Timecode(assumed)
    rate, free_from = timecode.rate, dict[int, int]()
    yield _head(annotation.name, rate)
    for number, turn in enumerate(annotation.turns, 1):
        first, length = _frames(timecode, turn)
        lane = next(lane for lane in count(1) if free_from.get(lane, 0) <= first)
        free_from[lane] = first + length
        track = f"A{lane}" if lane > 1 else "V" if timecode.has_video else "A"
        yield _event(number, track, rate, first, first, length, annotation, turn) + "\r\n"


def stringout(annotations: Iterable[Annotation], title: str, assumed: FrameRate) -> Iterator[str]:
    """The turns of any recordings end to end, from 01:00:00:00. The first recording sets the frame rate."""
    rest = iter(annotations)
    first_one = next(rest, None)
    rate = first_one.timecode.rate if first_one and first_one.timecode else assumed
    record, numbers = rate.frame((1, 0, 0, 0)), count(1)
    yield _head(title, rate)
    for annotation in chain([first_one] if first_one else [], rest):
        timecode = annotation.timecode or Timecode(rate)
        track = "B" if timecode.has_video else "A"
        for turn in annotation.turns:
            (first, length), note = _frames(timecode, turn), ""
            if timecode.rate != rate:  # A list has one rate, so the same time is given in its frames.
                note = f"* SOURCE TIMECODE: {timecode.rate.text(first)} AT {timecode.rate}\r\n"
                hours, minutes, seconds, frames = timecode.rate.label(first)
                first = rate.frame((hours, minutes, seconds, frames * rate.nominal // timecode.rate.nominal))
                length = max(1, round(length * rate.exact / timecode.rate.exact))
            yield _event(next(numbers), track, rate, first, record, length, annotation, turn) + note + "\r\n"
            record += length


def _frames(timecode: Timecode, turn: Turn) -> tuple[int, int]:
    first = timecode.frame(turn.start)
    return first, max(1, timecode.frame(turn.end) - first)


def _head(title: str, rate: FrameRate) -> str:
    mode = "DROP FRAME" if rate.drop_frame else "NON-DROP FRAME"
    return f"TITLE: {_comment(title)[:_TITLE_LENGTH]}\r\nFCM: {mode}\r\n\r\n"


def _event(
    number: int,
    track: str,
    rate: FrameRate,
    source: int,
    record: int,
    length: int,
    of: Annotation,
    turn: Turn,
) -> str:
    times = " ".join(map(rate.text, (source, source + length, record, record + length)))
    label = _comment(of.labels[turn.voice_id])
    lines = [
        f"{number:03}  AX       {track:<5} C        {times}",
        f" |C:ResolveColorBlue |M:{label} |D:{length}",
        f"* FROM CLIP NAME: {_comment(of.name)}",
        f"* LOC: {rate.text(record)} BLUE    {label}",
    ]
    if turn.text:
        lines.append(f"* COMMENT: {_comment(turn.text)[:_WORDS_LENGTH]}")
    if of.timecode is None:
        lines.append("* COMMENT: The audio was not read, so times count from its start")
    return "\r\n".join(lines) + "\r\n"


def _comment(text: str) -> str:
    return one_line(text).replace("|", "¦")  # A bar starts one of Resolve's fields.
