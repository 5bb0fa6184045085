"""The results that the page draws on, and the rules by which it judges a finding."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voxseek.evaluation.experiment import Cut, Experiment, paper_parts
from voxseek.evaluation.results import MethodResult
from voxseek.evaluation.trials import Trials
from voxseek.model.file import Model

CUTS = (None, 30.0, 10.0, 3.0)
CUT_NAMES = ("Whole", "30 s", "10 s", "3 s")
HOLDS, NOT_SHOWN, FAILS = "Holds", "Not shown", "**Does not hold**"


class Finding(NamedTuple):
    claim: str
    paper: str
    ours: str
    verdict: str


class Study:
    def __init__(self, trials: Trials, model: Model, cache: Path, report: Callable[[str], None]) -> None:
        self.model, self._cache, self.report = model, cache, report
        self.ubm, self.scorer = paper_parts(model)
        self.experiment = Experiment(trials, model, cuts=CUTS, report=report)
        self._results: dict[tuple[str, Cut], MethodResult] = {}

    def results(self, method: str, cuts: Sequence[Cut] = CUTS) -> list[MethodResult]:
        if missing := [cut for cut in cuts if not self._file(method, cut).exists()]:
            self.report(f"Scoring by {method}")
            for cut, result in zip(missing, self.experiment.results(method, missing), strict=True):
                np.savez(self._file(method, cut), scores=result.scores, costs=[result.bytes, result.seconds])
        return [self._loaded(method, cut) for cut in cuts]

    def result(self, method: str, cut: Cut = None) -> MethodResult:
        return self.results(method, [cut])[0]

    def no_loss(
        self, claim: str, method: str, baseline: str, cut: Cut = None, paper: str = "no loss"
    ) -> Finding:
        """Holds unless the paired interval of either error measure lies wholly above zero."""
        result, other = self.result(method, cut), self.result(baseline, cut)
        return Finding(claim, paper, compared(result, other), verdict(not is_worse(result, other)))

    def gain(
        self, claim: str, method: str, baseline: str, cut: Cut = None, paper: str = "lower error"
    ) -> Finding:
        return gain(claim, self.result(method, cut), self.result(baseline, cut), paper)

    def _loaded(self, method: str, cut: Cut) -> MethodResult:
        if (method, cut) not in self._results:
            with np.load(self._file(method, cut)) as saved:
                size, seconds = saved["costs"]
                trials, unscored = self.experiment.trials, self.experiment.unscored
                self._results[method, cut] = MethodResult(
                    trials, saved["scores"], int(size), seconds, unscored
                )
        return self._results[method, cut]

    def _file(self, method: str, cut: Cut) -> Path:
        return self._cache / (re.sub(r"\W", "-", f"{method} {cut}") + ".npz")


def gain(claim: str, result: MethodResult, other: MethodResult, paper: str) -> Finding:
    """Holds when significant. A lower equal error rate that could be chance is not shown."""
    if result.figures.eer >= other.figures.eer or is_worse(result, other):
        judged = FAILS
    else:
        judged = HOLDS if is_worse(other, result) else NOT_SHOWN
    return Finding(claim, paper, compared(result, other), judged)


def is_worse(result: MethodResult, other: MethodResult) -> bool:
    difference = result.minus(other)
    return difference["eer"].low > 0 or difference["min_dcf"].low > 0


def verdict(holds: bool) -> str:
    return HOLDS if holds else FAILS


def compared(result: MethodResult, other: MethodResult) -> str:
    eer, cost = (result.minus(other)[name] for name in ("eer", "min_dcf"))
    own, base = result.figures, other.figures
    return (
        f"EER {own.eer:.1%} against {base.eer:.1%} ({eer.low * 100:+.1f} to {eer.high * 100:+.1f}); "
        f"DCF {own.min_dcf:.4f} against {base.min_dcf:.4f} ({cost.low:+.4f} to {cost.high:+.4f})"
    )


def errors(result: MethodResult) -> str:
    return f"{result.figures.eer:.1%} / {result.figures.min_dcf:.4f}"


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headers, ["---"] * len(headers), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def findings(rows: Iterable[Finding]) -> str:
    return table(["Finding", "Paper", "Here", "Verdict"], rows)
