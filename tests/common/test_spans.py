from hypothesis import given
from hypothesis import strategies as st

from voxseek.common.spans import Span, duration, without
from voxseek.voices.given import spread

spans = st.lists(st.tuples(st.integers(0, 90), st.integers(1, 20)).map(lambda pair: Span(pair[0], sum(pair))))


def ticks(some):
    return {tick for start, end in some for tick in range(start, end)}


@given(spans, spans)
def test_without_is_the_difference_of_sets(kept, removed):
    rest = without(kept, removed)
    assert ticks(rest) == ticks(kept) - ticks(removed)
    assert duration(rest) == len(ticks(rest))


@given(spans.map(lambda some: without(some, [])))
def test_a_spread_is_a_bounded_part_of_the_spans(talk):
    chosen = spread(talk, 12)
    assert not without(chosen, talk)
    assert min(duration(talk), 4) <= duration(chosen) <= 18
