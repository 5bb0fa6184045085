from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.stats import norm
from sklearn.metrics import average_precision_score, roc_curve

from voxseek.evaluation.metrics import TrialMetrics, accepted_at_equal_error
from voxseek.evaluation.results import MethodResult
from voxseek.evaluation.trials import list_trials
from voxseek.training.lists import Clip


def paired(speakers, sessions):
    clips = [
        Clip(Path(f"{s}-{n}"), str(s), str(n), "fm"[s % 2]) for s in range(speakers) for n in range(sessions)
    ]
    return list_trials(clips)


def normal_scores(trials, seed, separation=2):
    return (np.random.default_rng(seed).normal(size=len(trials.target)) + separation * trials.target).astype(
        "f4"
    )


def error_rates(target, scores, weights=None):
    false, hits, _ = roc_curve(target, scores, sample_weight=weights, drop_intermediate=False)
    steps = np.arange(len(false))
    crossing = brentq(lambda at: np.interp(at, steps, false + hits - 1), 0, steps[-1])
    return np.interp(crossing, steps, false), np.min(0.1 * (1 - hits) + 0.99 * false)


@settings(max_examples=30, deadline=None)
@given(st.integers(0, 1000), st.sampled_from([0, 1, 6]))
def test_figures_are_scikit_learns_with_or_without_ties(seed, decimals):
    trials = paired(5, 3)
    scores = normal_scores(trials, seed).round(decimals)
    queries = [trials.enrolled == n for n in range(15)]
    precision = np.mean([average_precision_score(trials.target[q], scores[q]) for q in queries])
    first = np.mean([trials.target[q][scores[q] == scores[q].max()].mean() for q in queries])
    wanted = *error_rates(trials.target, scores), precision, first
    assert TrialMetrics(trials, scores).figures() == pytest.approx(wanted, abs=1e-6)


def test_the_extremes():
    trials = paired(4, 2)
    perfect = trials.target.astype(np.float32)
    assert TrialMetrics(trials, perfect).figures() == (0, 0, 1, 1)
    assert TrialMetrics(trials, -perfect).figures().eer == 1
    assert TrialMetrics(trials, perfect * 0).figures() == pytest.approx((0.5, 0.1, 1 / 7, 1 / 7))


def test_normal_scores_give_the_normal_error_rate():
    trials = paired(30, 12)
    scores = normal_scores(trials, 0)
    assert TrialMetrics(trials, scores).figures().eer == pytest.approx(norm.cdf(-1), abs=0.01)
    accepted = accepted_at_equal_error(trials, scores)
    assert accepted[~trials.target].mean() == pytest.approx(1 - accepted[trials.target].mean(), abs=0.002)


def test_a_draw_counts_each_speaker_as_often_as_drawn():
    trials = paired(8, 3)
    scores = normal_scores(trials, 1)
    counts = np.random.default_rng(0).multinomial(8, [1 / 8] * 8)
    first, second = counts[trials.enrolled // 3], counts[trials.tested // 3]
    wanted = error_rates(trials.target, scores, np.where(trials.target, first, first * second))
    assert TrialMetrics(trials, scores).bootstrap(1)[0, :2] == pytest.approx(wanted)


def test_intervals_widen_when_whole_speakers_are_hard():
    """The trials are as many and as mixed, so an interval over trials would not change."""
    trials = paired(12, 6)
    scores = normal_scores(trials, 2)
    by_speaker = scores.copy()
    by_speaker[trials.target] = np.sort(scores[trials.target])
    narrow, wide = (MethodResult(trials, s, 0, 0, 0).intervals["eer"] for s in (scores, by_speaker))
    assert wide.high - wide.low > 2 * (narrow.high - narrow.low) > 0


def test_a_paired_interval_tells_a_real_loss_from_none():
    trials = paired(12, 6)
    good, rescaled, worse = (
        MethodResult(trials, scores, 0, 0, 0)
        for scores in (normal_scores(trials, 3), 2 * normal_scores(trials, 3), normal_scores(trials, 3, 1.85))
    )
    assert rescaled.minus(good)["eer"] == (0, 0)
    assert worse.minus(good)["eer"].low > 0
    assert worse.intervals["eer"].low < good.intervals["eer"].high


def test_each_sex_is_judged_on_its_own_trials():
    trials = paired(6, 2)
    women = trials.enrolled // 2 % 2 == 0
    summary = MethodResult(trials, np.where(women, trials.target, 0).astype(np.float32), 0, 0, 0).summary()
    assert {sex: (part["eer"], part["trials"]) for sex, part in summary["by_sex"].items()} == {
        "f": (0, 30),
        "m": (0.5, 30),
    }
