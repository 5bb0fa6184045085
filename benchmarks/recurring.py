"""How well and how fast `recurring` groups voices into people.

    python -m benchmarks.recurring --shows FOLDER [--network FILE.onnx] [--voices 100000] [--json]

The folder holds programmes, and truth.csv with the columns file, speaker, start and end. Precision and recall
count the pairs of voices from different recordings. The crowd is simulated: it shows time and memory, not
the accuracy on real voices.
"""

import argparse
import json
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil

from benchmarks import simulated
from benchmarks.archives import all_recordings
from benchmarks.distractors import distractors
from voxseek.archive import Archive
from voxseek.common import limits
from voxseek.common.arrays import Ints
from voxseek.common.spans import Span, overlap
from voxseek.common.tables import read_table
from voxseek.model.ace import AceScorer
from voxseek.model.file import load_model, packaged_model
from voxseek.model.prints import HEAD_BYTES
from voxseek.store import recordings, state, voices
from voxseek.store.database import Database, database_url

_VOICES_A_RECORDING = 5
_OWN_SHARE = 0.7  # of a simulated voice's codes, which are its person's; two voices share about half
_BATCH = 5000

Truth = Mapping[str, tuple[Hashable, Hashable]]  # for each voice's id, its speaker and its recording


def grouped(archive: Archive) -> dict[str, int]:
    """A number for the person of each voice that recurs."""
    found: dict[str, int] = {}
    offset, total = 0, 1
    while offset < total:
        page = archive.recurring(offset=offset, limit=limits.HITS, max_voices=100_000)
        for number, person in enumerate(page.people, offset):
            found |= {voice.voice_id: number for voice in person.voices}
        offset, total = offset + limits.HITS, page.total
    return found


def pairwise(truth: Truth, found: Mapping[str, int]) -> dict[str, float]:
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


def measure_shows(folder: Path, data: Path, neural: str) -> dict[str, Any]:
    turns: dict[str, dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))
    for row in read_table(folder / "truth.csv", required=[["file"], ["speaker"], ["start"], ["end"]]):
        turns[row.get("file")][row.get("speaker")].append(
            Span(float(row.get("start")), float(row.get("end")))
        )
    with Archive(data, neural=neural) as archive:
        archive.index(folder)
        truth: dict[str, tuple[Hashable, Hashable]] = {}
        for recording in all_recordings(archive):
            for voice in recording.voices:
                spans = [Span(part.start, part.end) for part in voice.segments]
                shares = {speaker: overlap(spans, own) for speaker, own in turns[recording.name].items()}
                speaker = max(shares, key=shares.__getitem__)
                truth[voice.id] = (speaker if shares[speaker] else voice.id, recording.id)
        sizes = {"voices": len(truth), "true_voices": sum(map(len, turns.values()))}
        return pairwise(truth, grouped(archive)) | sizes


def crowd_of(count: int, rng: np.random.Generator) -> Ints:
    """Half the voices are people heard once. The rest fall off by Zipf's law from a host in 5% of them."""
    regulars = np.exp(rng.uniform(0, np.log(max(2, count / 10)), count // 2)).astype(np.int64)
    people = np.concatenate([regulars, count + np.arange(count - len(regulars))])
    return np.unique(rng.permutation(people), return_inverse=True)[1]


def fill(data: Path, count: int, *, neural: bool) -> Truth:
    """Store simulated voices in a new archive."""
    rng, scorer = np.random.default_rng(0), load_model(packaged_model()).scorer
    assert isinstance(scorer, AceScorer)
    people = crowd_of(count, rng)
    drawn = np.concatenate(list(distractors(scorer, count + people.max() + 1)))
    prints, ideals = drawn[:count], drawn[count:]
    traits, neural_id = simulated.people(len(ideals), rng), "simulated" if neural else None
    Archive(data, neural="off").create().close()
    truth = {}
    with closing(Database(database_url(None, data))) as database:
        for first in range(0, count, _BATCH):
            some, own = prints[first : first + _BATCH], people[first : first + _BATCH]
            kept = rng.random(some.shape, np.float32) < _OWN_SHARE
            kept[:, :HEAD_BYTES] = True
            some, heard = np.where(kept, ideals[own], some), simulated.NETWORK.prints(traits[own], rng)
            with database.write() as connection:
                state.change(connection, neural_id=neural_id, neural_bytes=heard.shape[1] * neural)
                show = {"name": "simulated", "digest": "", "status": "ready", "seconds": 3600}
                keys = recordings.add(connection, [show] * -(-len(own) // _VOICES_A_RECORDING))
                rows = []
                for at, seconds in enumerate(rng.uniform(5, 600, len(own)).round(2).tolist()):
                    key, voice_id = keys[at // _VOICES_A_RECORDING], state.new_id()
                    truth[voice_id] = (int(own[at]), key)
                    rows.append(
                        {"id": voice_id, "recording_key": key, "channel": 0, "seconds": seconds}
                        | {"segments": [(0, seconds)], "surest": [], "print": some[at].tobytes()}
                        | {"neural_id": neural_id, "neural_print": heard[at].tobytes() if neural else None}
                    )
                voices.add(connection, state.read(connection).model_id, rows)
    return truth


def measure_crowd(data: Path, count: int, *, neural: bool) -> dict[str, Any]:
    truth = fill(data, count, neural=neural)
    with Archive(data, neural="auto" if neural else "off") as archive:  # Grouping loads no network.
        archive.services.operations.ready()
        with _measured() as first:
            engines = archive.recurring().engines
        with _measured() as again:
            archive.recurring()
        timings = {"voices": count, "engines": engines, **first, "seconds_again": again["seconds"]}
        return timings | pairwise(truth, grouped(archive))


@contextmanager
def _measured() -> Iterator[dict[str, float]]:
    process, done, figures = psutil.Process(), threading.Event(), dict[str, float]()
    sizes = [process.memory_info().rss]

    def sample() -> None:
        while not done.wait(0.1):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=sample, daemon=True).start()
    started, cpu = time.perf_counter(), time.process_time()
    yield figures
    done.set()
    figures["seconds"], figures["cpu_seconds"] = time.perf_counter() - started, time.process_time() - cpu
    figures["added_memory_mb"] = (max(sizes) - sizes[0]) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shows", type=Path, help="programmes with their truth.csv")
    parser.add_argument("--network", type=Path, help="an ONNX speaker model, to measure both engines too")
    parser.add_argument("--voices", type=int, default=100_000, help="size of the crowd; 0 leaves it out")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    figures = {}
    with TemporaryDirectory(prefix="voxseek-bench-") as scratch:
        if options.shows:
            figures["shows, ACE"] = measure_shows(options.shows, Path(scratch, "shows"), "off")
        if options.shows and options.network:
            figures["shows, both"] = measure_shows(
                options.shows, Path(scratch, "shows"), str(options.network)
            )
        if options.voices:
            figures["crowd"] = measure_crowd(
                Path(scratch, "crowd"), options.voices, neural=bool(options.network)
            )
    if options.json:
        print(json.dumps(figures))
        return
    for name, found in figures.items():
        rounded = (
            f"{key} {round(value, 3) if isinstance(value, float) else value}" for key, value in found.items()
        )
        print(f"{name}: {', '.join(rounded)}")


if __name__ == "__main__":
    main()
