import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voxseek.common.arrays import unit
from voxseek.model.fast_scan import tile_of
from voxseek.neural.prints import quantised
from voxseek.scan.cosine import CosineQuery, sketch_bytes, sketches_of


def prints_of(vectors):
    return np.array([np.frombuffer(quantised(vector), np.uint8) for vector in vectors])


def rough(query, prints):
    return query.rough(tile_of(sketches_of(prints), sketch_bytes(prints.shape[1])))


@settings(max_examples=25, deadline=None)
@given(st.integers(8, 600), st.integers(0, 2**16))
def test_sketches_order_prints_much_as_their_cosines_do(dimension, seed):
    rng = np.random.default_rng(seed)
    prints = prints_of(rng.standard_normal((320, dimension)))
    query = CosineQuery(unit(rng.standard_normal(dimension)))
    exact = query.exact(prints)
    np.testing.assert_allclose(exact, unit(prints.view(np.int8)) @ query.embedding, atol=2e-3)
    assert np.corrcoef(rough(query, prints), exact)[0, 1] > 0.9


@pytest.mark.parametrize("shared", [0.0, 0.5, 0.8])
def test_the_best_percent_by_sketch_holds_the_person_whatever_all_prints_share(shared):
    rng = np.random.default_rng(0)
    own, line = unit(rng.standard_normal((6400, 192))), unit(rng.standard_normal(192))
    own[:20] = unit(own[:20] + 0.6 * own[20])
    prints = prints_of(np.sqrt(1 - shared) * own + np.sqrt(shared) * line)
    scores = rough(CosineQuery(unit(own[20] - (own[20] @ line) * line)), prints)
    assert set(range(20)) <= set(np.argsort(-scores)[:64])


def test_an_erased_print_leaves_an_empty_sketch():
    assert not sketches_of(np.zeros((3, 10), np.uint8)).any()
