"""One method's scores, and the figures that follow from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from voxseek.common.arrays import Doubles, Floats, Mask
from voxseek.evaluation.metrics import Figures, Interval, TrialMetrics, intervals
from voxseek.evaluation.trials import Trials
from voxseek.inputs import Search
from voxseek.scoring.calibration import chance

_ROUNDS = 1000
_ROUNDS_OF_MANY_TRIALS, _MANY_TRIALS = 250, 500_000


@dataclass(frozen=True)
class MethodResult:
    trials: Trials  # those that could be scored
    scores: Floats
    bytes: int  # kept of a test recording
    seconds: float  # CPU time to compare one pair, once both recordings are prepared
    unscored: int
    engines: tuple[str, ...] = ()  # Given where the scores are a search's, and so tell what would match.
    searched: int = 0  # the voices of the archive, if these trials leave some out

    @cached_property
    def metrics(self) -> TrialMetrics:
        return TrialMetrics(self.trials, self.scores)

    @cached_property
    def figures(self) -> Figures:
        return self.metrics.figures()

    @property
    def intervals(self) -> dict[str, Interval]:
        return intervals(self._bootstrap)

    def minus(self, other: "MethodResult") -> dict[str, Interval]:
        """Paired intervals of the difference from another result on the same trials."""
        return intervals(self._bootstrap - other._bootstrap)

    def only(self, kept: Mask) -> "MethodResult":
        return replace(self, trials=self.trials.only(kept), scores=self.scores[kept], searched=self._searched)

    def by_sex(self) -> dict[str, "MethodResult"]:
        """On the trials within each sex, where there are both kinds."""
        parts = {sex: self.only(self.trials.of_sex(sex)) for sex in ("f", "m")}
        return {sex: part for sex, part in parts.items() if len(np.unique(part.trials.target)) == 2}

    def summary(self) -> dict[str, Any]:
        return self._accuracy() | {
            "engines": list(self.engines),
            "unscored": self.unscored,
            "bytes": self.bytes,
            "trial_us": round(self.seconds * 1e6, 3),
            "by_sex": {sex: part._accuracy() for sex, part in self.by_sex().items()},
        }

    def _accuracy(self) -> dict[str, Any]:
        return {name: round(value, 5) for name, value in self.figures._asdict().items()} | {
            "intervals": {name: [round(end, 5) for end in ends] for name, ends in self.intervals.items()},
            "trials": len(self.scores),
            "targets": int(self.trials.target.sum()),
            **(self._matches() if self.engines else {}),
        }

    @property
    def _searched(self) -> int:
        return self.searched or len(np.unique(self.trials.tested))

    def _matches(self) -> dict[str, float]:
        """Where trials pair a query with only some recordings, its wrong matches are scaled up to all."""
        matched, target = self._searched * chance(self.scores) <= Search().max_false, self.trials.target
        wrong = np.mean(matched & ~target) * len(np.unique(self.trials.tested))
        return {"recall": round(float(matched[target].mean()), 5), "wrong_matches": round(float(wrong), 5)}

    @cached_property
    def _bootstrap(self) -> Doubles:
        return self.metrics.bootstrap(_ROUNDS if len(self.scores) < _MANY_TRIALS else _ROUNDS_OF_MANY_TRIALS)
