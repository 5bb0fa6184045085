"""The ACE paper's counts of operations, with measured times beside them."""

import platform
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from llvmlite.binding import get_host_cpu_name

from benchmarks.findings.study import Finding, Study, findings, table, verdict
from voxseek.common.arrays import Bytes, Floats
from voxseek.common.units import RATE
from voxseek.features.frames import Frames
from voxseek.model.file import Model
from voxseek.model.interfaces import Statistics
from voxseek.paper.adaptation import map_adapted
from voxseek.paper.costs import Costs, tree_speedup, two_phase_speedup
from voxseek.paper.frame_scoring import FrameScorer
from voxseek.paper.recipe import PAPERS
from voxseek.paper.speech import Speech
from voxseek.paper.top_n import TopNGmm
from voxseek.paper.tree import Shortlists, VqTree, miss_probability
from voxseek.paper.ubm import whitened_stats
from voxseek.scan.contents import WIDTH
from voxseek.training.lists import Clip

_REPEATS = 5
_SCANNED_BYTES = 2**29  # Even the share that a pruned scan reads is more than the processor's cache holds.
_DISTINCT_PRINTS = 32
_POPULATIONS = (100, 1000)


class Speed:
    """Measures on the paper's typical test of 12,000 frames, made of clips joined end to end."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._mixture, self._top = study.ubm.mixtures[0], study.ubm.top
        self._clips = [recording.clips[0] for recording in study.experiment.trials.recordings]
        self._points = np.concatenate([one.cepstra[:1000] for one in study.experiment.tests().speech])
        self._test = self._points[: int(Costs.frames)]
        self._lists = study.ubm.shortlists
        self._leaves, depths = self._lists.tree.descend(self._points)
        self._depth = float(depths.mean())
        self._passed = float(np.mean(study.result("map-ace:prune=3").scores > 1))

    def tree(self) -> str:
        mixture, size = self._mixture, len(self._mixture.weights)
        one_leaf = VqTree(self._lists.tree.planes[:0], self._lists.tree.children[:0])
        everything = Shortlists(one_leaf, np.arange(size, dtype=np.uint16), np.array([0]), np.array([size]))
        true = mixture.top(self._points, self._top)
        loop = _seconds(partial(everything.top, mixture, self._test, self._top))
        product = _seconds(partial(mixture.top, self._test, self._top))
        rows = [self._tree_row("Plain loop", size, 1, 0, loop, loop, product)]
        rows.append(self._tree_row("Matrix product", size, 1, 0, product, loop, product))
        for name, lists in ("VQ-tree", self._lists), ("VQ-tree, lists cut to 40", self._lists.cut(40)):
            length = float(lists.lengths[self._leaves].mean())
            missed = miss_probability(lists.top(mixture, self._points, self._top), true)
            seconds = _seconds(partial(lists.top, mixture, self._test, self._top))
            counted = tree_speedup(size, self._depth, length)
            rows.append(self._tree_row(name, length, counted, missed, seconds, loop, product))
        headers = ["Top 10 by", "Gaussians scored", "Missed", "Counted speed-up", "µs a frame"]
        return table([*headers, "Speed-up over the loop", "Over the product"], rows)

    def tree_findings(self) -> str:
        length = float(self._lists.lengths[self._leaves].mean())
        found, true = (
            self._lists.top(self._mixture, self._points, self._top),
            self._mixture.top(self._points, self._top),
        )
        missed, limit = miss_probability(found, true), PAPERS.shortlist_threshold
        return findings(
            [
                Finding(
                    "A frame takes at most 17 steps down the tree, on average",
                    "17",
                    f"{self._depth:.1f}",
                    verdict(self._depth <= 17),
                ),
                Finding(
                    f"A threshold of {limit} gives short-lists of about 40",
                    "40",
                    f"{length:.0f}",
                    verdict(length <= 50),
                ),
                Finding(
                    "It bounds the miss probability", f"{limit}", f"{missed:.4f}", verdict(missed <= limit)
                ),
                Finding(
                    "A threshold of 1.0 passes few to the second phase",
                    "14%",
                    f"{self._passed:.0%}",
                    verdict(self._passed <= 0.2),
                ),
            ]
        )

    def counts(self) -> str:
        size, length = len(self._mixture.weights), float(self._lists.lengths[self._leaves].mean())
        ours = replace(
            Costs(),
            gaussians=size,
            tree_speedup=tree_speedup(size, self._depth, length),
            two_phase_speedup=two_phase_speedup(self._study.scorer.pruning, self._passed),
        )
        theirs = [tree_speedup(2048, 17, 40), two_phase_speedup(16, 0.14), *_task_speedups(Costs())]
        names = ["VQ-tree", "Two phases", *(f"Identification among {n:,}" for n in _POPULATIONS), "Retrieval"]
        stated = ["37", "5", "52", "135", "64,000"]
        here = [ours.tree_speedup, ours.two_phase_speedup, *_task_speedups(ours)]
        rows = zip(names, stated, map(_times, theirs), map(_times, here), strict=True)
        return table(["Speed-up", "Stated", "Counted from the paper's values", "From this model's"], rows)

    def times(self) -> str:
        baseline = baseline_seconds(self._mixture, self._study.experiment.tests(3.0).speech[0], self._test)
        return times_table(
            baseline, "Paper recipe", archive_seconds(self._study.model, self._clips, self._passed)
        )

    def _tree_row(
        self,
        name: str,
        length: float,
        counted: float,
        missed: float,
        seconds: float,
        loop: float,
        product: float,
    ) -> list[str]:
        timing = [f"{seconds / len(self._test) * 1e6:.2f}", _times(loop / seconds), _times(product / seconds)]
        return [name, f"{length:.0f}", f"{missed:.1%}", _times(counted), *timing]


def machine() -> str:
    return f"{platform.machine()} processor (`{get_host_cpu_name()}`)"


def times_table(baseline: Sequence[float], system: str, seconds: Sequence[float]) -> str:
    cells = (f"{_duration(s)} ({_times(b / s)} times)" for s, b in zip(seconds, baseline, strict=True))
    return table(
        ["System", *(f"Identification among {n:,}" for n in _POPULATIONS), "Retrieval, a session"],
        [["Frame by frame", *map(_duration, baseline)], [system, *cells]],
    )


def baseline_seconds(mixture: TopNGmm, target: Speech, test: Floats) -> list[float]:
    """Frame by frame, for each population and then for one speaker, as retrieval takes for each session."""

    def seconds(speakers: int) -> float:
        stats = whitened_stats([target] * speakers, mixture, PAPERS.top)
        scorer = FrameScorer(mixture, map_adapted(mixture, stats, PAPERS.relevance, weights=False))
        return _seconds(lambda: scorer.ratios(test, mixture.top(test, PAPERS.top)))

    return [*map(seconds, _POPULATIONS), seconds(1)]


def archive_seconds(model: Model, clips: Sequence[Clip], passed: float) -> list[float]:
    """Identification aligns the test, makes it a query and scores every print. Retrieval has two phases."""
    scorer, ubm = model.scorer, model.ubm

    def statistics(pieces: Sequence[Frames], frames: int) -> Statistics:
        parts = []
        for piece in pieces:
            if frames > 0:
                parts.append(ubm.statistics(ubm.align(piece), np.arange(min(frames, len(piece.index)))))
                frames -= len(piece.index)
        return sum(parts[1:], parts[0])

    stream = model.front_end.stream()
    samples: Floats = np.concatenate([clip.samples() for clip in clips[:_DISTINCT_PRINTS]])
    pieces = [stream.feed(piece) for piece in np.split(samples, range(5 * RATE, len(samples), 5 * RATE))]
    pieces = [piece for piece in pieces if len(piece.index)]
    encoded = [
        scorer.encode(statistics(pieces[n:] + pieces[:n], int(Costs.frames))) for n in range(_DISTINCT_PRINTS)
    ]
    tile: Bytes = np.resize(np.frombuffer(b"".join(encoded), np.uint8), (WIDTH, scorer.print_bytes))
    tiles = np.tile(
        tile[:, : scorer.scan_bytes].T.copy(), (_SCANNED_BYTES // scorer.scan_bytes // WIDTH, 1, 1)
    )
    count = len(tiles) * WIDTH
    survivors = np.resize(tile, (round(passed * count), scorer.print_bytes))

    def identify(speakers: int) -> None:
        scorer.query([statistics(pieces, int(Costs.frames))]).exact(tile[:speakers])

    query = scorer.query(encoded[:1])
    retrieval = _seconds(lambda: (query.rough(tiles), query.exact(survivors))) / count
    return [*(_seconds(partial(identify, speakers)) for speakers in _POPULATIONS), retrieval]


def _task_speedups(costs: Costs) -> list[float]:
    return [*map(costs.identification_speedup, _POPULATIONS), costs.retrieval_speedup()]


def _seconds(work: Callable[[], object]) -> float:
    """The least CPU time of a few runs."""
    times = []
    for _ in range(_REPEATS):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return max(min(times), 1e-9)


def _times(factor: float) -> str:
    return f"{factor:.1f}" if factor < 10 else f"{float(f'{factor:.3g}'):,.0f}"


def _duration(seconds: float) -> str:
    return f"{seconds * 1e3:.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} µs"
