"""CSV (RFC 4180) that a spreadsheet opens safely."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence

from voxseek.common.escaping import escaped
from voxseek.common.metadata import Values, values_of
from voxseek.common.tables import spreadsheet_safe
from voxseek.exports.annotation import Annotation

_TURN_COLUMNS = (
    "speaker confirmed recording_id name voice_id channel start end start_timecode end_timecode frame_rate"
    " text recorded_at path"
)


class _Echo:
    def write(self, line: str) -> str:
        return line


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    writer = csv.writer(_Echo())
    yield "\ufeff" + writer.writerow(map(_cell, header))  # Excel reads UTF-8 only after a byte-order mark.
    for row in rows:
        yield writer.writerow(map(_cell, row))


def turns(annotations: Iterable[Annotation], keys: Sequence[str], *, rebroadcasts: bool) -> Iterator[str]:
    """A row a turn. `keys` are those of the metadata."""

    def rows(one: Annotation) -> Iterator[list[object]]:
        clock = one.timecode if one.timecode and one.timecode.origin is not None else None
        metadata = metadata_cells(one.metadata, keys)
        for turn in one.turns:
            who = [turn.speaker, turn.confirmed, one.recording_id, one.name, turn.voice_id, turn.channel]
            timecodes = [clock.text(turn.start), clock.text(turn.end), clock.rate] if clock else [None] * 3
            original = [one.rebroadcast_of.get(turn.voice_id)] * rebroadcasts
            about = [turn.text, one.recorded_at, one.path, *original, *metadata]
            yield [*who, turn.start, turn.end, *timecodes, *about]

    header = [*_TURN_COLUMNS.split(), *["rebroadcast_of"] * rebroadcasts, *metadata_columns(keys)]
    return table(header, (row for one in annotations for row in rows(one)))


def metadata_columns(keys: Sequence[str]) -> list[str]:
    return [f"meta.{key}" for key in keys]


def metadata_cells(metadata: Mapping[str, Values], keys: Sequence[str]) -> list[str]:
    return ["; ".join(values_of(metadata.get(key))) for key in keys]


def _cell(value: object) -> object:
    if isinstance(value, str):
        return spreadsheet_safe(escaped(value.replace("\r\n", "\n"), keep="\n\t"))
    return str(value).lower() if isinstance(value, bool) else value
