"""Hits in the formats that other tools read."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence

from voxseek.commandline.terminal import escaped
from voxseek.common.tables import spreadsheet_safe
from voxseek.results import Hit, Place

from .naming import distinct_names

_COLUMNS = (
    "rank name recording_id voice_id channel start end score expected_false match speaker recorded_at path"
)
_EXTENSION = re.compile(r"(?<=.)\.[A-Za-z][A-Za-z0-9]{1,3}$")


def as_csv(hits: Sequence[Hit]) -> str:
    """One row a segment."""
    keys = sorted({key for _, _, place in _places(hits) for key in place.metadata})
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*_COLUMNS.split(), *(_cell(f"meta.{key}") for key in keys)])
    for rank, hit, place in _places(hits):
        names = map(_cell, (place.name, place.recording_id, place.voice_id))
        where = [rank, *names, place.channel]
        verdict = [hit.score, f"{hit.expected_false:.3g}", str(hit.match).lower()]
        about = [
            place.speaker or "",
            place.recorded_at.isoformat() if place.recorded_at else "",
            place.path or "",
        ]
        about = list(map(_cell, about + [place.metadata.get(key, "") for key in keys]))
        writer.writerows([*where, part.start, part.end, *verdict, *about] for part in place.segments)
    return text.getvalue()


def as_rttm(hits: Sequence[Hit]) -> str:
    """RTTM splits at spaces, and counts channels from 1."""

    def word(text: str) -> str:
        return escaped(re.sub(r"\s", "_", text))

    files = recording_names(hits, lambda name: word(_EXTENSION.sub("", name)))
    return "".join(
        f"SPEAKER {word(files[place.recording_id])} {place.channel + 1} {part.start:.3f}"
        f" {part.end - part.start:.3f} <NA> <NA> {word(place.speaker or place.voice_id)} <NA> <NA>\n"
        for _, _, place in _places(hits)
        for part in place.segments
    )


def as_audacity(hits: Sequence[Hit]) -> str:
    names = recording_names(hits)
    return "".join(
        f"{part.start:.3f}\t{part.end:.3f}\t"
        f"{escaped(names[place.recording_id])}: hit {rank}{'' if hit.match else ', no match'}\n"
        for rank, hit, place in _places(hits)
        for part in place.segments
    )


def recording_names(hits: Sequence[Hit], written: Callable[[str], str] = str) -> dict[str, str]:
    return distinct_names((place for _, _, place in _places(hits)), written)


def _cell(text: str) -> str:
    return spreadsheet_safe(escaped(text.replace("\r\n", "\n"), keep="\n\t"))


def _places(hits: Sequence[Hit]) -> Iterator[tuple[int, Hit, Place]]:
    for rank, best in enumerate(hits, 1):
        for hit in (best, *best.other_voices):
            for place in (hit, *hit.airings):
                yield rank, hit, place
