import pytest

from benchmarks.findings.study import FAILS, HOLDS, NOT_SHOWN, gain
from tests.evaluation.test_metrics import normal_scores, paired
from voxseek.evaluation.results import MethodResult


@pytest.mark.parametrize(
    ("seed", "separation", "verdict"), [(0, 3, HOLDS), (1, 2.15, NOT_SHOWN), (0, 1.5, FAILS)]
)
def test_a_claimed_gain_holds_only_when_significant(seed, separation, verdict):
    trials = paired(10, 4)
    baseline = MethodResult(trials, normal_scores(trials, 0), 0, 0, 0)
    claimed = MethodResult(trials, normal_scores(trials, seed, separation), 0, 0, 0)
    assert gain("It is better", claimed, baseline, "").verdict == verdict
