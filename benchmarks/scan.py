"""Search a million prints in two phases, beside FAISS on the same codes: python -m benchmarks.scan --json"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import faiss
import numpy as np
from numba import config
from threadpoolctl import threadpool_limits

from benchmarks.distractors import distractors
from voxseek.common.arrays import Bytes, Floats, Ints
from voxseek.common.selection import best_of
from voxseek.evaluation.metrics import TrialMetrics
from voxseek.evaluation.trials import Trials, list_trials
from voxseek.model.ace import AceScorer, survivor_count
from voxseek.model.codec import CENTROIDS, GROUP, Codec
from voxseek.model.fast_scan import PATH
from voxseek.model.file import Model, load_model, packaged_model
from voxseek.model.prints import codes_of, head_of
from voxseek.scan.index import ScanIndex
from voxseek.scan.slots import ATTRIBUTES, RECORDED, Rows
from voxseek.training.lists import read_list
from voxseek.voices.find import whole_statistics

TOP = 100
FAISS_BLOCKS = (32, 64)  # Its default, and the size that is faster on some processors. The faster one counts.

_BATCH = 32_768
_WARM_UPS = 3


@dataclass(frozen=True)
class Dev:
    trials: Trials
    vectors: Floats
    prints: Bytes


def hear(list_path: Path, model: Model, scorer: AceScorer) -> Dev:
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


def faiss_index(scan_index: ScanIndex, codec: Codec, *, block: int, threads: int) -> Any:
    """FAISS gives one query one thread, so it gets a shard for each thread."""
    groups = len(codec.layout)
    shards = faiss.IndexShards(groups * GROUP, threads > 1, True)
    shards.metric_type = faiss.METRIC_INNER_PRODUCT
    for slots in np.array_split(np.arange(len(scan_index.attribute("role"))), threads):
        plain = faiss.IndexPQ(groups * GROUP, groups, CENTROIDS.bit_length() - 1, faiss.METRIC_INNER_PRODUCT)
        faiss.copy_array_to_vector(codec.centroids.transpose(0, 2, 1).ravel(), plain.pq.centroids)
        plain.is_trained = True
        for first in range(0, len(slots), _BATCH):
            prints = scan_index.read(slots[first : first + _BATCH]).prints
            plain.add_sa_codes(np.ascontiguousarray(codes_of(prints)))
        shards.add_shard(faiss.IndexPQFastScan(plain, block))
    return shards


def two_phases(scan_index: ScanIndex, scorer: AceScorer, vector: Floats) -> Ints:
    """From a vector to the best slots: tables, cohort scores, phase 1 and phase 2."""
    query, allowed = scorer.query_of(vector), scan_index.attribute("role") == RECORDED
    survivors = scan_index.survivors(query, allowed, survivor_count(len(allowed), TOP))
    return survivors[best_of(scan_index.exact(query, survivors), TOP)]


def recall(
    scan_index: ScanIndex, scorer: AceScorer, dev: Dev, places: Ints, queries: Ints
) -> dict[str, float]:
    """A query's own print is no hit."""
    trials, speakers, every = dev.trials, dev.trials.speakers, np.arange(len(scan_index.attribute("role")))
    kept, elsewhere = [], []
    for n in queries:
        exhaustive = best_of(scan_index.exact(scorer.query_of(dev.vectors[n]), every), TOP)
        hits = np.flatnonzero(np.isin(places, exhaustive) & (speakers == speakers[n]) & (places != places[n]))
        kept += np.isin(places[hits], two_phases(scan_index, scorer, dev.vectors[n])).tolist()
        elsewhere += np.isin(hits, trials.tested[trials.enrolled == n]).tolist()
    return {
        "true_hits": len(kept),
        "recall": float(np.mean(kept)),
        "recall_in_other_sessions": float(np.mean(np.compress(elsewhere, kept))),
    }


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


def median_milliseconds(searches: list[Callable[[Floats], object]], vectors: Floats) -> Iterator[float]:
    """The searches take turns: they meet the same load, and none finds its data in the processor's cache."""
    seconds: list[list[float]] = [[] for _ in searches]
    for vector in [vectors[0]] * _WARM_UPS + list(vectors):
        for search, taken in zip(searches, seconds, strict=True):
            started = time.perf_counter()
            search(vector)
            taken.append(time.perf_counter() - started)
    return (1000 * float(np.median(taken[_WARM_UPS:])) for taken in seconds)


def speed(scan_index: ScanIndex, scorer: AceScorer, vectors: Floats, threads: int) -> dict[str, float]:
    def through_faiss(block: int) -> Callable[[Floats], object]:
        index = faiss_index(scan_index, scorer.codec, block=block, threads=threads)
        return lambda vector: index.search(scorer.codec.grouped(vector).reshape(1, -1), TOP)

    searches = [lambda vector: two_phases(scan_index, scorer, vector), *map(through_faiss, FAISS_BLOCKS)]
    ours, *theirs = median_milliseconds(searches, vectors)
    return {"two_phases_ms": ours, "faiss_ms": min(theirs), "speedup_over_faiss": min(theirs) / ours}


def measure(scorer: AceScorer, dev: Dev, *, prints: int, queries: int, threads: int) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    chosen = rng.permutation(len(dev.prints))[:queries]
    sizes = {"print_bytes": scorer.print_bytes, "scan_bytes": scorer.scan_bytes}
    with (
        TemporaryDirectory() as folder,
        closing(ScanIndex(Path(folder), **sizes, neural_bytes=0, threads=threads)) as scan_index,
    ):
        places = fill(scan_index, scorer, dev, prints, rng)
        return {
            "prints": prints,
            "queries": len(chosen),
            "threads": threads,
            "instructions": PATH,
            "print_bytes": scorer.print_bytes,
            "survivors": survivor_count(prints, TOP),
            **speed(scan_index, scorer, dev.vectors[chosen], threads),
            **recall(scan_index, scorer, dev, places, chosen),
            **compression(dev, scorer),
            **likeness(scorer, dev.vectors[chosen]),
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
        dev = hear(args.speech / "dev.csv", model, model.scorer)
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
