import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from voxseek.common.arrays import unit
from voxseek.neural.prints import direction, quantised, stacked

EAST, NORTH = bytes([127, 0]), bytes([0, 5])


@given(seed=st.integers(0, 2**32), dimension=st.integers(8, 512), size=st.sampled_from([1e-6, 1, 1e6]))
def test_a_byte_a_dimension_keeps_the_direction(seed, dimension, size):
    embedding = size * np.random.default_rng(seed).standard_normal(dimension, np.float32)
    assert stacked([quantised(embedding)])[0] @ unit(embedding) > 0.9995


def test_prints_count_by_the_seconds_that_were_embedded():
    np.testing.assert_allclose(direction([EAST, NORTH], [3, 4]), [0.6, 0.8], atol=1e-6)
    np.testing.assert_allclose(direction([EAST, NORTH], [9, 3600]), [0.6, 0.8], atol=1e-6)


def test_empty_evidence_gives_no_nan():
    assert quantised(np.zeros(2, np.float32)) == bytes(2)
    np.testing.assert_allclose(direction([EAST, bytes(2)], [0, 0]), [1, 0])
