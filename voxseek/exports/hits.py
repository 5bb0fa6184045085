"""A search's hits as CSV, RTTM or Audacity labels."""

from collections.abc import Callable, Iterator, Sequence

from voxseek.common.dates import written
from voxseek.exports import labels, tables
from voxseek.exports.annotation import Annotation, rttm_file, stem
from voxseek.exports.export import Export
from voxseek.exports.naming import distinct_names
from voxseek.inputs import Search
from voxseek.results import Hit, Place, Turn

_COLUMNS = (
    "rank name recording_id voice_id channel start end score expected_false match speaker recorded_at path"
    " searched_for"
)


def export_hits(hits: Sequence[Hit], format: str, search: Search, clip_name: str | None) -> Export:
    who = _searched_for(hits, search, clip_name)
    if format == "csv":
        pieces = _csv(hits, who)
    elif format == "rttm":
        pieces = labels.rttm(_annotations(hits, who, rttm_file))
    else:
        pieces = labels.audacity(_annotations(hits, who, str), titled=True)
    return Export.of(f"hits {who}", format, pieces)


def recording_names(hits: Sequence[Hit], written: Callable[[str], str] = str) -> dict[str, str]:
    return distinct_names((place for _, _, place in _places(hits)), written)


def _searched_for(hits: Sequence[Hit], search: Search, clip_name: str | None) -> str:
    if search.speaker or not (search.voice or search.recording):
        return search.speaker or stem(clip_name or "clip")
    for _, hit, place in _places(hits):
        if place.voice_id == search.voice or (place.recording_id == search.recording and hit.match):
            return place.speaker or f"voice in {stem(place.name)}"
    return f"voice in {search.recording}" if search.recording else f"voice {search.voice}"


def _csv(hits: Sequence[Hit], who: str) -> Iterator[str]:
    keys = sorted({key for _, _, place in _places(hits) for key in place.metadata})
    rows = (
        [
            *(rank, place.name, place.recording_id, place.voice_id, place.channel, part.start, part.end),
            *(hit.score, f"{hit.expected_false:.3g}", hit.match, place.speaker),
            written(place.recorded_at, place.date_precision),
            *(place.path, who, *tables.metadata_cells(place.metadata, keys)),
        ]
        for rank, hit, place in _places(hits)
        for part in place.segments
    )
    return tables.table([*_COLUMNS.split(), *tables.metadata_columns(keys)], rows)


def _annotations(hits: Sequence[Hit], who: str, written: Callable[[str], str]) -> Iterator[Annotation]:
    titles = recording_names(hits, written)
    for rank, hit, place in _places(hits):
        label = place.speaker or (who if hit.match else f"no match {rank}")
        voice = place.model_dump(include={"channel", "voice_id", "speaker"})
        turns = [Turn(**part.model_dump(), **voice, confirmed=bool(place.speaker)) for part in place.segments]
        title = titles[place.recording_id]
        yield Annotation(place.recording_id, place.name, title, turns, {place.voice_id: label})


def _places(hits: Sequence[Hit]) -> Iterator[tuple[int, Hit, Place]]:
    for rank, best in enumerate(hits, 1):
        for hit in (best, *best.other_voices):
            for place in (hit, *hit.airings):
                yield rank, hit, place
