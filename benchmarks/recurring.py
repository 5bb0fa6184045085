"""How well voices are linked into people, what that costs, and how fast people are read and named.

    python -m benchmarks.recurring [--set FOLDER]... [--network FILE.onnx] [--voices 1000 100000 1000000]

A set holds recordings, and truth.csv with the columns file, speaker, start and end. Precision and recall
count the pairs of voices from different recordings. The archives of a given size are simulated, and start out
with their true people: they show time, not accuracy.
"""

import argparse
import json
import time
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks import simulated
from benchmarks.archives import all_recordings
from benchmarks.distractors import distractors
from benchmarks.timing import lines, milliseconds, typical
from voxseek.archive import Archive
from voxseek.common import limits
from voxseek.common.arrays import Ints
from voxseek.common.spans import Span, overlap
from voxseek.common.tables import read_table
from voxseek.model.ace import AceScorer
from voxseek.model.file import load_model, packaged_model
from voxseek.model.prints import HEAD_BYTES
from voxseek.runtime.sandbox import InProcess
from voxseek.services.jobs.worker import Worker
from voxseek.store import jobs, people, recordings, state, voices

_VOICES_A_RECORDING = 5
_OWN_SHARE = 0.7  # of a simulated voice's codes, which are its person's; two voices share about half
_BATCH = 5000
_RELINKED = 40  # recordings
_RUNS = range(11)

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


def linking_seconds(archive: Archive, count: int | None = None) -> float:
    """The CPU time of linking the first recordings again, or all."""
    with archive.services.opener.open().database.write() as connection:
        jobs.enqueue(connection, jobs.Lane.BULK_LINK, list(recordings.ids_where(connection))[:count])
    started = time.process_time()
    Worker(archive.services.opener.open(), InProcess()).link_all()
    return time.process_time() - started


def measure_set(folder: Path, data: Path, neural: str) -> dict[str, Any]:
    turns: dict[str, dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))
    for row in read_table(folder / "truth.csv", required=[["file"], ["speaker"], ["start"], ["end"]]):
        turns[row.get("file")][row.get("speaker")].append(
            Span(float(row.get("start")), float(row.get("end")))
        )
    with Archive(data, neural=neural, threads=1) as archive:
        started = time.process_time()
        archive.index(folder)
        indexing, truth = time.process_time() - started, dict[str, tuple[Hashable, Hashable]]()
        for recording in all_recordings(archive):
            for voice in recording.voices:
                spans = [Span(part.start, part.end) for part in voice.segments]
                shares = {speaker: overlap(spans, own) for speaker, own in turns[recording.name].items()}
                speaker = max(shares, key=shares.__getitem__)
                truth[voice.id] = (speaker if shares[speaker] else voice.id, recording.id)
        found, linking = grouped(archive), linking_seconds(archive)
    return pairwise(truth, found) | {
        "voices": len(truth),
        "true_voices": sum(map(len, turns.values())),
        "people": len(set(found.values())),
        "true_people": len({speaker for own in turns.values() for speaker in own}),
        "linking_adds": linking / (indexing - linking),
    }


def people_of(count: int, rng: np.random.Generator) -> Ints:
    """Half the voices are people who talk once. The rest fall off by Zipf's law from a host in 5% of them."""
    regulars = np.exp(rng.uniform(0, np.log(max(2, count / 10)), count // 2)).astype(np.int64)
    everyone = np.concatenate([regulars, count + np.arange(count - len(regulars))])
    return np.unique(rng.permutation(everyone), return_inverse=True)[1]


def fill(archive: Archive, count: int) -> None:
    rng, scorer = np.random.default_rng(0), load_model(packaged_model()).scorer
    assert isinstance(scorer, AceScorer)
    whose, person_keys = people_of(count, rng), dict[int, int]()
    generated = np.concatenate(list(distractors(scorer, count + whose.max() + 1)))
    prints, ideals = generated[:count], generated[count:]
    traits = simulated.people(len(ideals), rng)
    for first in range(0, count, _BATCH):
        some, own = prints[first : first + _BATCH], whose[first : first + _BATCH]
        kept = rng.random(some.shape, np.float32) < _OWN_SHARE
        kept[:, :HEAD_BYTES] = True
        some, embedded = np.where(kept, ideals[own], some), simulated.NETWORK.prints(traits[own], rng)
        with archive.services.opener.open().database.write() as connection:
            state.change(
                connection, neural_id="simulated", neural_bytes=embedded.shape[1], linked_at_size=count
            )
            show = {"name": "simulated", "digest": "", "status": "ready", "seconds": 3600}
            keys = recordings.add(connection, [show] * -(-len(own) // _VOICES_A_RECORDING))
            person_keys |= {
                one: people.add(connection) for one in set(own.tolist()) if one not in person_keys
            }
            rows = [
                {"id": state.new_id(), "recording_key": keys[at // _VOICES_A_RECORDING], "channel": 0}
                | {"seconds": seconds, "segments": [(0, seconds)], "surest": [], "print": some[at].tobytes()}
                | {"neural_id": "simulated", "neural_print": embedded[at].tobytes()}
                | {"person_key": person_keys[own[at]]}
                for at, seconds in enumerate(rng.uniform(5, 600, len(own)).round(2).tolist())
            ]
            voices.add(connection, state.read(connection).model_id, rows)


def measure_speed(data: Path, count: int) -> dict[str, Any]:
    with Archive(data, neural="off", segmentation="off") as archive:
        fill(archive.create(), count)
    with Archive(
        data, segmentation="off", serving=True, workers=0
    ) as archive:  # Stored prints need no network.
        archive.services.operations.ready()
        host, *_, regular = archive.recurring(limit=20, max_voices=1).people
        figures = {
            "page_of_25_people_10_voices_ms": typical(
                lambda _: archive.recurring(limit=25, max_voices=10), _RUNS
            ),
            "default_page_ms": typical(lambda _: archive.recurring(), _RUNS),
            "page_of_turns_ms": typical(lambda _: archive.all_turns(), _RUNS),
            "search_ms": typical(lambda _: archive.search(voice=host.voices[0].voice_id), _RUNS),
        }
        linked = _RELINKED * _VOICES_A_RECORDING
        figures["linking_a_voice_cpu_ms"] = 1000 * linking_seconds(archive, _RELINKED) / linked
        for name, person in (("regular", regular), ("host", host)):
            figures[f"{name}_recordings"] = person.recordings
            figures[f"naming_{name}_ms"] = milliseconds(archive.enrol, name, voice=person.voices[0].voice_id)
        return figures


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
