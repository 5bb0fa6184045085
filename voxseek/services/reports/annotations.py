"""Reads recordings for the writers, a few at a time. No connection is held while a client is waited for."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from voxseek.audio.formats.timecode import read_timecode
from voxseek.common.timecode import FrameRate, Timecode
from voxseek.errors import AudioGone, UnreadableAudio
from voxseek.exports.annotation import Annotation, rttm_file, rttm_spellings, voice_labels
from voxseek.exports.naming import Listed, distinct_names
from voxseek.results import Turn, Turns
from voxseek.services.shared import present
from voxseek.services.shared.core import Core
from voxseek.services.shared.present_turns import turns_of
from voxseek.services.shared.sources import audio_of
from voxseek.store import reports
from voxseek.store.database import Row, batches

_BATCH = 100


@dataclass
class Coverage:
    """What must be known of an export's recordings before its first line."""

    listed: dict[int, Listed] = field(default_factory=dict)  # by key, in order
    metadata_keys: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, recordings: Iterable[Row]) -> "Coverage":
        contents = cls()
        for row in recordings:
            contents.listed[row.key] = Listed(row.id, row.name, row.path and present.path_text(row.path))
            contents.metadata_keys.update(row.metadata)
        return contents

    def titles(self, format: str) -> dict[str, str]:
        """By id. In RTTM, namesakes go by their ids, by which `replace_turns` finds them again."""
        if format != "rttm":
            return distinct_names(self.listed.values())
        listed = self.listed.values()
        uses = Counter(spelling for one in listed for spelling in rttm_spellings(one.id, one.name))
        return {id: file if uses[file := rttm_file(name)] == 1 else id for id, name, _ in listed}


def recordings_in_turn(core: Core, keys: Sequence[int]) -> Iterator[Row]:
    for batch in batches(keys, _BATCH):
        with core.database.read() as connection:
            rows = reports.recordings_with_keys(connection, batch)
        yield from rows


def turns_in_turn(core: Core, keys: Sequence[int]) -> Iterator[tuple[Row, Turns]]:
    for batch in batches(keys, _BATCH):
        with core.database.snapshot() as connection:
            rows = reports.recordings_with_keys(connection, batch)
            turns = turns_of(connection, rows)
        yield from zip(rows, turns, strict=True)


def annotations(
    core: Core,
    contents: Coverage,
    format: str,
    frame_rate: FrameRate | None,
    wanted: Callable[[Turn], bool] | None = None,
    rebroadcast_of: dict[str, str] | None = None,
) -> Iterator[Annotation]:
    """Files are read for their timecode if a `frame_rate` is given, for those that state none.

    With all its turns, each voice of a recording has a label of its own. Those `wanted` go by their names.
    """
    titles = contents.titles(format)
    for row, found in turns_in_turn(core, list(contents.listed)):
        turns = list(filter(wanted, found.turns))
        labels = voice_labels(turns, distinct=wanted is None)
        yield Annotation(
            recording_id=row.id,
            name=row.name,
            title=titles[row.id],
            turns=turns,
            labels=labels,
            path=row.path and present.path_text(row.path),
            recorded_at=present.date_text(row),
            metadata=row.metadata,
            rebroadcast_of=rebroadcast_of or {},
            timecode=frame_rate and _timecode(core, row, frame_rate),
        )


def _timecode(core: Core, recording: Row, assumed: FrameRate) -> Timecode | None:
    with suppress(AudioGone, UnreadableAudio):
        return core.decoder.call(read_timecode, audio_of(core, recording), assumed)
    return None
