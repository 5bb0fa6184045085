from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxseek.common.spans import Span, duration, merged, overlap
from voxseek.features.frames import Frames
from voxseek.model.interfaces import Alignment
from voxseek.voices.blocks import cut
from voxseek.voices.cluster_rows import EMBEDDING, block_rows, summed
from voxseek.voices.clustering import candidate_pairs, prior_adjusted
from voxseek.voices.merge_features import merge_features
from voxseek.voices.timeline import SUREST_SECONDS, Timeline
from voxseek.voices.viterbi import best_path

spans = st.lists(st.builds(lambda at, length: Span(at, at + length), st.integers(0, 80), st.integers(1, 20)))
seeds = st.integers(0, 2**32)


def seconds_in(some):
    return {second for start, end in some for second in range(start, end)}


@given(spans, st.integers(0, 5))
def test_merging_fills_only_short_gaps(some, gap):
    result = merged(some, gap=gap)
    assert all(later.start - earlier.end > gap for earlier, later in pairwise(result))
    covered = seconds_in(some)
    filled = {s for a, b in pairwise(sorted(covered)) if b - a - 1 <= gap for s in range(a, b)}
    assert seconds_in(result) == covered | filled
    assert duration(result) == len(covered | filled)


@given(spans, spans)
def test_overlap_counts_the_seconds_in_common(first, second):
    assert overlap(first, second) == len(seconds_in(first) & seconds_in(second))


@st.composite
def timelines(draw):
    rng, count = np.random.default_rng(draw(seeds)), draw(st.integers(1, 300))
    lengths = rng.integers(4, 60, count)
    ends = np.cumsum(lengths + rng.choice([0, 1, 30, 120, 900], count, p=[0.7, 0.1, 0.1, 0.05, 0.05]))
    voices = np.cumsum(rng.random(count) < draw(st.sampled_from([0, 0.05, 0.5]))) % 3
    return Timeline(ends - lengths, ends, voices, rng.standard_normal(count, np.float32))


@given(timelines())
def test_segments_cover_their_blocks_and_never_overlap(timeline):
    segments = timeline.segments()
    every = sorted(span for own in segments.values() for span in own)
    assert every[0].start >= 0 and all(start < end for start, end in every)
    assert all(earlier.end <= later.start for earlier, later in pairwise(every))
    for start, end, voice in zip(timeline.starts, timeline.ends, timeline.voices, strict=True):
        assert any(span.start <= start / 100 and end / 100 <= span.end for span in segments[voice])


@given(timelines())
def test_the_surest_speech_is_a_short_part_of_the_voice(timeline):
    for voice, segments in timeline.segments().items():
        surest = timeline.surest(voice, segments)
        assert 0 < duration(surest) < SUREST_SECONDS + 4
        assert overlap(surest, segments) == pytest.approx(duration(surest))
        assert surest == sorted(surest)


def test_short_pauses_are_bridged_and_long_ones_are_not():
    starts = np.array([100, 240, 400])
    timeline = Timeline(starts, starts + 50, np.zeros(3, int), np.zeros(3, np.float32))
    assert timeline.segments() == {0: [Span(0.8, 3.1), Span(3.8, 4.7)]}


def test_the_surest_speech_avoids_doubtful_stretches():
    starts = np.arange(280) * 40
    confidence = (starts // 280 % 5 == 0).astype(np.float32)
    timeline = Timeline(starts, starts + 40, np.zeros(280, int), confidence)
    surest = timeline.surest(0, timeline.segments()[0])
    assert len(surest) == 4 and all(round(100 * start) // 280 % 5 == 0 for start, _ in surest)


@given(st.lists(st.tuples(st.integers(1, 200), st.integers(0, 60)), min_size=1, max_size=20))
def test_blocks_share_out_the_frames_and_span_no_pause(runs):
    index = np.flatnonzero(np.concatenate([[True] * length + [False] * pause for length, pause in runs]))
    blocks = cut(Alignment(Frames(index, None, None, None), None, None))
    assert blocks.sizes.sum() == len(index) and blocks.sizes.min() >= 1 and blocks.sizes.max() <= 64
    assert all(np.diff(part).max(initial=0) <= 16 for part in np.split(index, blocks.edges[1:-1]))


@given(seeds, st.integers(1, 6), st.integers(1, 3))
def test_the_best_path_is_the_best_of_all(seed, steps, labels):
    rng = np.random.default_rng(seed)
    scores, costs = rng.standard_normal((steps, labels), np.float32), 2 * rng.random(steps, np.float32)

    def worth(path):
        return scores[np.arange(steps), path].sum() - costs[1:] @ (np.diff(path) != 0)

    best = max(worth(list(path)) for path in product(range(labels), repeat=steps))
    assert worth(best_path(scores, costs)) == pytest.approx(best, abs=1e-5)


def random_rows(seed, count):
    rng = np.random.default_rng(seed)
    loudness, speech = 30 * rng.random((2, count), np.float32)
    return block_rows(
        rng.standard_normal((count, 48), np.float32), rng.integers(4, 60, count), loudness, speech
    )


@given(seeds)
def test_merge_features_are_finite_and_ignore_order_and_a_shared_channel(seed):
    rows = summed(random_rows(seed, 30), np.arange(30) % 4)
    firsts, seconds = candidate_pairs(rows)
    forward = merge_features(rows, firsts, seconds)
    assert np.isfinite(forward).all()
    assert np.array_equal(forward, merge_features(rows, seconds, firsts))
    rows[:, EMBEDDING:] += 3 * rows[:, :1]
    assert merge_features(rows, firsts, seconds)[:, :6] == pytest.approx(forward[:, :6], abs=1e-3)


def test_pairs_grow_linearly_yet_hold_each_groups_twin():
    rows = np.tile(random_rows(0, 300), (2, 1))
    pairs = set(zip(*candidate_pairs(rows), strict=True))
    assert len(pairs) < 50 * len(rows)
    assert all((n, n + 300) in pairs for n in range(300))


def test_a_weak_likeness_counts_between_few_but_not_in_a_crowd():
    assert prior_adjusted(np.array([1, -5, -5], np.float32))[0] > 0.5
    assert prior_adjusted(np.array([1] + [-5] * 500, np.float32))[0] < 0
