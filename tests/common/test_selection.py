import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voxseek.common.selection import best_of
from voxseek.runtime.threads import Pool


def by_sorting(scores, count, allowed):
    positions = np.flatnonzero(allowed)
    return np.sort(positions[np.argsort(-scores[positions], kind="stable")[:count]])


@settings(deadline=None, max_examples=60)
@given(
    seed=st.integers(0, 2**32),
    size=st.sampled_from([0, 1, 50, 9000, 60_000]),
    count=st.integers(0, 3000),
    levels=st.sampled_from([1, 3, 10**6]),
    share=st.sampled_from([0, 0.01, 0.5, 1]),
)
def test_the_best_are_those_of_a_stable_sort(seed, size, count, levels, share):
    rng = np.random.default_rng(seed)
    scores, allowed = rng.integers(levels, size=size).astype(np.float32), rng.random(size) < share
    np.testing.assert_array_equal(best_of(scores, count, allowed), by_sorting(scores, count, allowed))


@pytest.mark.parametrize("period", range(2, 12))
def test_scores_that_mislead_a_regular_sample(period):
    scores = np.random.default_rng(0).random(60_000, np.float32)
    scores[::period] += 1
    np.testing.assert_array_equal(best_of(scores, 2000), by_sorting(scores, 2000, np.ones(60_000, bool)))


def test_the_pool_shares_work_between_threads_and_passes_errors_on():
    pool, meeting, main = Pool(3), threading.Barrier(3, timeout=60), threading.current_thread()

    def work(_):
        meeting.wait()
        if threading.current_thread() is not main:
            raise KeyError

    with pytest.raises(KeyError):
        pool.each(work, range(3))
