from functools import cache

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.made_up_voices import clips, fitted_scorer, prints_of
from voxseek.scoring.pairs import Pairs


@cache
def prints():
    return prints_of(clips(3, 10, 3)[0])


@settings(max_examples=60, deadline=None)
@given(st.lists(st.lists(st.integers(0, 29), min_size=1, max_size=20), min_size=1, max_size=6))
def test_cosines_do_not_depend_on_earlier_samples(samples):
    scorer = fitted_scorer()
    pairs = Pairs(scorer)
    for sample in samples:
        cosines, vectors = pairs.cosines(prints()[sample]), scorer.vectors(prints()[sample])
        np.testing.assert_array_equal(cosines, Pairs(scorer).cosines(prints()[sample]))
        np.testing.assert_allclose(cosines, vectors @ vectors.T, atol=2e-3)
