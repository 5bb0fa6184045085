"""Search a million prints in two phases, beside FAISS: python -m benchmarks.scan --json"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numba import config
from threadpoolctl import threadpool_limits

from benchmarks import faiss_scans
from benchmarks.distractors import distractors
from benchmarks.faiss_scans import Shortlist
from voxseek.common.arrays import Bytes, Floats, Ints
from voxseek.common.selection import best_of
from voxseek.evaluation.metrics import TrialMetrics
from voxseek.evaluation.trials import Trials, list_trials
from voxseek.model.ace import AceScorer, survivor_count
from voxseek.model.fast_scan import PATH
from voxseek.model.file import Model, load_model, packaged_model
from voxseek.model.prints import head_of
from voxseek.scan.index import ScanIndex
from voxseek.scan.slots import ATTRIBUTES, RECORDED, Rows
from voxseek.training.lists import read_list
from voxseek.voices.find import whole_statistics

TOP = 100

Search = Callable[[Floats], Ints]

_SHORTLISTS = (250, 1000, 4000, 16_000)
_WARM_UPS, _TIMED = 3, 30


@dataclass(frozen=True)
class Dev:
    trials: Trials
    vectors: Floats
    prints: Bytes


def dev_prints(list_path: Path, model: Model, scorer: AceScorer) -> Dev:
    clips = read_list(list_path)
    vectors, prints = [], []
    for clip in clips:
        statistics = whole_statistics(clip.samples(), model.front_end, model.ubm)
        vectors.append(scorer.supervector.vector(statistics))
        prints.append(np.frombuffer(scorer.encode(statistics), np.uint8))
    return Dev(list_trials(clips), np.array(vectors), np.array(prints))


def compression(dev: Dev, scorer: AceScorer) -> dict[str, float]:
    """Mean average precision against the prints, and against the vectors that they were made from."""
    own = head_of(dev.prints)
    standard = dev.vectors @ dev.vectors.T * own.weight - own.offset
    whole, compressed = (
        TrialMetrics(dev.trials, scores[dev.trials.enrolled, dev.trials.tested]).figures().map
        for scores in (
            (standard + standard.T) / 2,
            np.array([scorer.query_of(vector).exact(dev.prints) for vector in dev.vectors]),
        )
    )
    return {"map_uncompressed": whole, "map": compressed, "map_cost_of_compression": whole - compressed}


def fill(scan_index: ScanIndex, scorer: AceScorer, dev: Dev, count: int, rng: np.random.Generator) -> Ints:
    """Put each dev print in a random slot and distractors in the rest. Return the dev prints' slots."""
    places = rng.choice(count, len(dev.prints), replace=False)
    with scan_index.writing() as writer:
        first = 0
        for prints in distractors(scorer, count):
            here = (places >= first) & (places < first + len(prints))
            prints[places[here] - first] = dev.prints[here]
            attributes = np.zeros(len(prints), ATTRIBUTES)
            attributes["role"] = RECORDED
            writer.put(
                first + np.arange(len(prints)), Rows(prints, np.zeros((len(prints), 0), np.int8), attributes)
            )
            first += len(prints)
    return places


def two_phases(scan_index: ScanIndex, scorer: AceScorer, vector: Floats) -> Ints:
    """From a vector to the best slots: tables, cohort scores, phase 1 and phase 2."""
    query, allowed = scorer.query_of(vector), scan_index.attribute("role") == RECORDED
    survivors = scan_index.survivors(query, allowed, survivor_count(len(allowed), TOP))
    return survivors[best_of(scan_index.exact(query, survivors), TOP)]


def exhaustive(scan_index: ScanIndex, scorer: AceScorer, vector: Floats) -> Ints:
    return best_of(
        scan_index.exact(scorer.query_of(vector), np.arange(len(scan_index.attribute("role")))), TOP
    )


def refined(
    scan_index: ScanIndex, scorer: AceScorer, shortlist: Shortlist, count: int, vector: Floats
) -> Ints:
    """FAISS's shortlist gets our own second phase, whose scores define the recall."""
    slots = np.sort(shortlist(vector, count))
    return slots[best_of(scan_index.exact(scorer.query_of(vector), slots), TOP)]


def true_hits(search: Search, dev: Dev, places: Ints, queries: Ints) -> list[Ints]:
    """For each query, the slots of its speaker's other prints that `search` finds."""
    speakers = dev.trials.speakers
    own = (places[(speakers == speakers[n]) & (places != places[n])] for n in queries)
    return [np.intersect1d(slots, search(dev.vectors[n])) for slots, n in zip(own, queries, strict=True)]


def recall(search: Search, vectors: Floats, hits: list[Ints]) -> float:
    kept = [np.isin(slots, search(vector)) for vector, slots in zip(vectors, hits, strict=True)]
    return float(np.concatenate(kept).mean())


def likeness(scorer: AceScorer, vectors: Floats) -> dict[str, float]:
    """The score that one in a thousand reaches: distractors should be as confusing as training prints."""
    drawn, queries = (
        next(distractors(scorer, len(scorer.cohort.prints))),
        list(map(scorer.query_of, vectors)),
    )
    return {
        f"high_score_of_{name}": float(np.quantile([query.exact(prints) for query in queries], 0.999))
        for name, prints in (("training_prints", scorer.cohort.prints), ("distractors", drawn))
    }


def median_milliseconds(searches: list[Search], vectors: Floats) -> Iterator[float]:
    """The searches take turns: they meet the same load, and none finds its data in the processor's cache."""
    seconds: list[list[float]] = [[] for _ in searches]
    for vector in [vectors[0]] * _WARM_UPS + list(vectors):
        for search, taken in zip(searches, seconds, strict=True):
            started = time.perf_counter()
            search(vector)
            taken.append(time.perf_counter() - started)
    return (1000 * float(np.median(taken[_WARM_UPS:])) for taken in seconds)


def best_of_faiss(
    scan_index: ScanIndex, scorer: AceScorer, vectors: Floats, hits: list[Ints], least: float, threads: int
) -> dict[str, Any]:
    """Its quickest index and shortlist with a recall of `least`, timed in turns with the two phases."""
    ours = partial(two_phases, scan_index, scorer)
    best: dict[str, Any] = {"faiss_refined_speedup": np.inf}
    for name, shortlist in faiss_scans.pruning(scan_index, scorer.codec, threads):
        for count in _SHORTLISTS:
            theirs = partial(refined, scan_index, scorer, shortlist, count)
            if (reached := recall(theirs, vectors, hits)) >= least:
                own, other = median_milliseconds([ours, theirs], vectors[:_TIMED])
                found = {
                    "index": f"{name}, shortlist {count}",
                    "recall": reached,
                    "ms": other,
                    "speedup": other / own,
                }
                if other / own < best["faiss_refined_speedup"]:
                    best = {f"faiss_refined_{key}": value for key, value in found.items()}
                break
    return best


def speed(scan_index: ScanIndex, scorer: AceScorer, vectors: Floats, threads: int) -> dict[str, float]:
    def through_faiss(block: int) -> Search:
        index = faiss_scans.on_codes(scan_index, scorer.codec, block=block, threads=threads)
        return lambda vector: index(vector, TOP)

    searches = [partial(search, scan_index, scorer) for search in (two_phases, exhaustive)]
    pruned, whole, *theirs = median_milliseconds(
        [*searches, *map(through_faiss, faiss_scans.BLOCKS)], vectors
    )
    return {"two_phases_ms": pruned, "exhaustive_ms": whole, "faiss_exhaustive_ms": min(theirs)}


def measure(scorer: AceScorer, dev: Dev, *, prints: int, queries: int, threads: int) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    chosen = rng.permutation(len(dev.prints))[:queries]
    sizes = {"print_bytes": scorer.print_bytes, "scan_bytes": scorer.scan_bytes}
    with (
        TemporaryDirectory() as folder,
        closing(ScanIndex(Path(folder), **sizes, neural_bytes=0, threads=threads)) as scan_index,
    ):
        places = fill(scan_index, scorer, dev, prints, rng)
        vectors, hits = (
            dev.vectors[chosen],
            true_hits(partial(exhaustive, scan_index, scorer), dev, places, chosen),
        )
        reached = recall(partial(two_phases, scan_index, scorer), vectors, hits)
        return {
            "prints": prints,
            "queries": len(chosen),
            "threads": threads,
            "instructions": PATH,
            "print_bytes": scorer.print_bytes,
            "survivors": survivor_count(prints, TOP),
            **speed(scan_index, scorer, vectors[:_TIMED], threads),
            "true_hits": sum(map(len, hits)),
            "recall": reached,
            **best_of_faiss(scan_index, scorer, vectors, hits, reached, threads),
            **compression(dev, scorer),
            **likeness(scorer, vectors),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--speech", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "speech"
    )
    parser.add_argument("--model", type=Path, help="default: the packaged model")
    parser.add_argument("--prints", type=int, default=1_000_000)
    parser.add_argument("--queries", type=int, default=300, help="how many dev clips to search with")
    parser.add_argument("--threads", type=int, default=config.NUMBA_NUM_THREADS)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    if not (args.speech / "dev.csv").is_file():
        parser.error(f"{args.speech} has no dev.csv; pass --speech")
    model = load_model(args.model.read_bytes() if args.model else packaged_model())
    if not isinstance(model.scorer, AceScorer):
        parser.error("the model is not of the default recipe")
    if min(args.queries, args.threads) < 1:
        parser.error("--queries and --threads must be at least 1")
    with threadpool_limits(1, "blas"):  # Its idle threads spin, and would take cores from both searches.
        dev = dev_prints(args.speech / "dev.csv", model, model.scorer)
        if args.prints < len(dev.prints):
            parser.error(f"--prints must leave room for the {len(dev.prints)} dev prints")
        figures = measure(model.scorer, dev, prints=args.prints, queries=args.queries, threads=args.threads)
    figures = {
        name: round(value, 4) if isinstance(value, float) else value for name, value in figures.items()
    }
    print(
        json.dumps(figures)
        if args.json
        else "\n".join(f"{name:30}{value}" for name, value in figures.items())
    )


if __name__ == "__main__":
    main()
