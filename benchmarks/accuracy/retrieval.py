"""Mean average precision and the matches, right and wrong, of searches of an `Archive`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from benchmarks.accuracy.truth import Truth, Turn, absent_speakers, single_speaker
from voxseek.archive import Archive
from voxseek.common.spans import Span, duration, merged, overlap
from voxseek.errors import NotEnoughSpeech
from voxseek.results import Hit

FIGURES = ("mAP", "Recall", "Wrong", "Absent", "Time precision", "Time recall")

HITS = 200

Indexed = dict[str, list[Turn]]  # by recording id


def kept(truth: Truth) -> Truth:
    """All but the files that an absent speaker has alone. Those who share a file are never absent."""
    alone = single_speaker(truth)
    shared = {turn.speaker for path, turns in truth.items() if path not in alone for turn in turns}
    absent = absent_speakers(turn.speaker for turn in alone.values()) - shared
    return {path: turns for path, turns in truth.items() if turns[0].speaker not in absent}


def index(archive: Archive, truth: Truth) -> Indexed:
    indexed = {archive.add(path).id: turns for path, turns in kept(truth).items()}
    archive.work()
    return indexed


def measure(archive: Archive, indexed: Indexed, queries: dict[Path, Turn]) -> dict[str, float]:
    """Each of `FIGURES` that some search gives a value for, as the mean over those searches or hits."""
    values: dict[str, list[float]] = {}
    for path, query in queries.items():
        try:
            hits = archive.search(path, limit=HITS, group="recording").hits
        except NotEnoughSpeech:
            hits = []
        for name, value in scored(hits, query, indexed):
            values.setdefault(name, []).append(value)
    return {name: fmean(some) for name, some in values.items()}


def average_precision(ranked: Sequence[str], query: Turn, indexed: Indexed) -> float | None:
    _, ignored, wanted = _relevant(query, indexed)
    counted = [key for key in ranked if key not in ignored]
    ranks = [rank for rank, key in enumerate(counted, 1) if key in wanted]
    return sum(found / rank for found, rank in enumerate(ranks, 1)) / len(wanted) if wanted else None


def _relevant(query: Turn, indexed: Indexed) -> tuple[Indexed, set[str], set[str]]:
    """The speaker's turns, the recordings of the query's own session (not counted), and those wanted."""
    own = {key: [turn for turn in turns if turn.speaker == query.speaker] for key, turns in indexed.items()}
    ignored = {key for key, turns in own.items() if any(turn.session == query.session for turn in turns)}
    return own, ignored, {key for key, turns in own.items() if turns} - ignored


def scored(hits: Sequence[Hit], query: Turn, indexed: Indexed) -> Iterator[tuple[str, float]]:
    own, ignored, wanted = _relevant(query, indexed)
    ranked = [hit for hit in hits if hit.recording_id not in ignored]
    right = [hit for hit in ranked if hit.recording_id in wanted]
    wrong = sum(hit.match for hit in ranked if hit.recording_id not in wanted)
    yield "Wrong", wrong
    if (precision := average_precision([hit.recording_id for hit in hits], query, indexed)) is not None:
        yield "mAP", precision
        yield "Recall", sum(hit.match for hit in right) / len(wanted)
    elif not ignored:
        yield "Absent", wrong > 0
    for hit in right:
        if hit.match and len(own[hit.recording_id]) < len(indexed[hit.recording_id]):
            found = [Span(part.start, part.end) for part in hit.segments]
            true = merged(Span(turn.start, turn.end) for turn in own[hit.recording_id])
            yield "Time precision", overlap(found, true) / duration(found)
            yield "Time recall", overlap(found, true) / duration(true)
