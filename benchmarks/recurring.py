"""How well voices are linked into people, what that costs, and the speed of all that reads people.

    python -m benchmarks.recurring [--set FOLDER]... [--network FILE.onnx] [--voices 1000 100000 1000000]

A set holds recordings, and truth.csv with the columns file, speaker, start and end. Precision and recall
count the pairs of voices from different recordings. The archives of a given size are simulated, and start out
with their true people: they show time, not accuracy. A million voices take 5 GB in the temporary folder.
"""

import argparse
import json
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any
from unittest.mock import patch

from threadpoolctl import threadpool_limits

from benchmarks import linked_archive
from benchmarks.archives import all_recordings
from benchmarks.linked_archive import CAST, COMMON_WORD, RARE_PHRASE
from benchmarks.timing import lines, milliseconds, typical
from voxseek.archive import Archive
from voxseek.common import limits
from voxseek.common.spans import Span, overlap
from voxseek.common.tables import read_table
from voxseek.runtime.sandbox import InProcess
from voxseek.services.jobs import linking
from voxseek.services.jobs.worker import Worker
from voxseek.store import jobs, recordings

_RELINKED = 20  # recordings
_RUNS, _REPORT_RUNS = 8, 4
_SPEAKER, _SHOW = "speaker 1", {"show": "show 0"}
_REGULARS_PAGE: Any = {"limit": 25, "max_voices": 10}

Actions = Mapping[str, Callable[[], object]]
Truth = Mapping[str, tuple[Hashable, Hashable]]  # for each voice's id, its speaker and its recording


def grouped(archive: Archive) -> dict[str, str]:
    """The id of each voice's person."""
    found: dict[str, str] = {}
    offset, total = 0, 1
    while offset < total:
        page = archive.recurring(min_recordings=1, offset=offset, limit=limits.HITS, max_voices=100_000)
        found |= {voice.voice_id: person.id for person in page.people for voice in person.voices}
        offset, total = offset + limits.HITS, page.total
    return found


def pairwise(truth: Truth, found: Mapping[str, Hashable]) -> dict[str, float]:
    def pairs(labels: Mapping[str, Hashable]) -> int:
        together = Counter((label, truth[voice][1]) for voice, label in labels.items())
        return sum(n * n for n in Counter(labels.values()).values()) - sum(n * n for n in together.values())

    right = pairs({voice: (person, truth[voice][0]) for voice, person in found.items()})
    true = pairs({voice: speaker for voice, (speaker, _) in truth.items()})
    return {
        "precision": right / max(1, pairs(found)),
        "recall": right / max(1, true),
        "true_pairs": true // 2,
    }


def linking_seconds(archive: Archive, count: int) -> float:
    """The CPU time of linking the first recordings again."""
    with archive.services.opener.open().database.write() as connection:
        jobs.enqueue(connection, jobs.Lane.BULK_LINK, list(recordings.ids_where(connection))[:count])
    started = time.process_time()
    Worker(archive.services.opener.open(), InProcess()).link_all()
    return time.process_time() - started


@contextmanager
def _cpu_timer(module: ModuleType, name: str) -> Iterator[list[float]]:
    """The seconds of each call to a module's function."""
    function, seconds = getattr(module, name), []

    def timed(*arguments: Any) -> Any:
        started = time.process_time()
        result = function(*arguments)
        seconds.append(time.process_time() - started)
        return result

    with patch.object(module, name, timed):
        yield seconds


def measure_set(folder: Path, data: Path, neural: str) -> dict[str, Any]:
    turns: dict[str, dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))
    for row in read_table(folder / "truth.csv", required=[["file"], ["speaker"], ["start"], ["end"]]):
        turns[row.get("file")][row.get("speaker")].append(
            Span(float(row.get("start")), float(row.get("end")))
        )
    with Archive(data, neural=neural, threads=1) as archive:
        archive.create().services.imports.start_import(folder).register()
        with _cpu_timer(linking, "find") as finding, _cpu_timer(linking, "store") as storing:
            started, worker = time.process_time(), Worker(archive.services.opener.open(), InProcess())
            while worker.work():
                pass
        indexing, linked = time.process_time() - started, sum(finding + storing)
        truth = dict[str, tuple[Hashable, Hashable]]()
        for recording in all_recordings(archive):
            for voice in recording.voices:
                spans = [Span(part.start, part.end) for part in voice.segments]
                shares = {speaker: overlap(spans, own) for speaker, own in turns[recording.name].items()}
                speaker = max(shares, key=shares.__getitem__)
                truth[voice.id] = (speaker if shares[speaker] else voice.id, recording.id)
        found = grouped(archive)
    return pairwise(truth, found) | {
        "voices": len(truth),
        "true_voices": sum(map(len, turns.values())),
        "people": len(set(found.values())),
        "true_people": len({speaker for own in turns.values() for speaker in own}),
        "linking_adds": linked / (indexing - linked),
    }


def measure_speed(data: Path, count: int) -> dict[str, Any]:
    started = time.perf_counter()
    linked_archive.build(data, count)
    # Stored prints need no network.
    with Archive(data, segmentation="off", serving=True, workers=0) as archive:
        archive.services.operations.ready()
        return {
            "building_s": time.perf_counter() - started,
            "pages_ms": _timed(_pages(archive), _RUNS),
            "searches_ms": _timed(_searches(archive), _RUNS),
            "reports_ms": _timed(_reports(archive), _REPORT_RUNS),
            "named_voices": sum(row.recordings for row in archive.talk_time().rows),
            "linking_a_voice_cpu_ms": 1000 * linking_seconds(archive, _RELINKED) / (_RELINKED * CAST),
            "naming": _naming(archive),
        }


def _timed(actions: Actions, runs: int) -> dict[str, float]:
    return {name: typical(lambda act: act(), [action] * runs) for name, action in actions.items()}


def _pages(archive: Archive) -> Actions:
    host, recording = archive.recurring(limit=1).people[0], archive.recordings(limit=1).recordings[0]
    return {
        "people, 50 with 100 voices each (the default)": archive.recurring,
        "people, 25 with 10 voices each (the web page's)": partial(archive.recurring, **_REGULARS_PAGE),
        "the same, of one show in 20": partial(archive.recurring, **_REGULARS_PAGE, metadata=_SHOW),
        "one person": partial(archive.person, host.id),
        "turns of 25 recordings (the default)": archive.all_turns,
        "the same, of one show": partial(archive.all_turns, metadata=_SHOW),
        "turns of 100 recordings": partial(archive.all_turns, limit=100),
        "turns of one recording": partial(archive.turns, recording.id),
    }


def _searches(archive: Archive) -> Actions:
    search = partial(archive.search, speaker=_SPEAKER)
    return {
        "a speaker": search,
        "saying a rare phrase": partial(search, text=RARE_PHRASE),
        "saying the commonest word": partial(search, text=COMMON_WORD),
    }


def _reports(archive: Archive) -> Actions:
    return {
        "talk time of all": partial(archive.talk_time, limit=30),
        "the same, by month": partial(archive.talk_time, limit=30, by="month"),
        "the same, by label": partial(archive.talk_time, limit=30, by="meta.show"),
        "companions of all": partial(archive.companions, limit=50),
        "companions of one": partial(archive.companions, limit=50, speaker=_SPEAKER),
        "appearances with a rare phrase": partial(archive.appearances, text=RARE_PHRASE),
    }


def _naming(archive: Archive) -> dict[str, Any]:
    """The largest person, and the largest of the others without a name."""
    listed = archive.recurring(limit=200, max_voices=1).people
    host, regular, *_ = (person for person in listed if not person.speaker)
    return {
        name: {
            "search_ms": typical(lambda voice: archive.search(voice=voice), [person.voices[0].voice_id] * 4),
            "naming_ms": milliseconds(archive.enrol, name, voice=person.voices[0].voice_id),
            "voices_named": archive.talk_time(speaker=name).rows[0].recordings,
        }
        for name, person in (("regular", regular), ("host", host))
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--set", type=Path, action="append", default=[], help="recordings with their truth.csv"
    )
    parser.add_argument("--network", default="off", help="an ONNX speaker model; without it, ACE alone")
    parser.add_argument(
        "--voices", type=int, nargs="*", default=[1000, 100_000, 1_000_000], help="sizes to time"
    )
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    threadpool_limits(1, "blas")  # Its idle threads spin.
    figures = {}
    for folder in options.set:
        with TemporaryDirectory(prefix="voxseek-bench-") as scratch:
            figures[folder.name] = measure_set(folder, Path(scratch), options.network)
    for count in options.voices:
        with TemporaryDirectory(prefix="voxseek-bench-") as scratch:
            figures[f"{count:,} voices"] = measure_speed(Path(scratch), count)
    print(json.dumps(figures) if options.json else "\n".join(lines(figures)))


if __name__ == "__main__":
    main()
