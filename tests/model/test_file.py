import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxseek.errors import InvalidModel
from voxseek.model.file import dump_model, load_model, packaged_model

CONTENT = packaged_model()
# The archive's headers and directory lie at its two ends.
PLACES = st.one_of(st.integers(0, 200), st.integers(-6000, -1), st.integers(0, len(CONTENT) - 1))


def archive_of(manifest, **arrays):
    file = io.BytesIO()
    np.savez(file, manifest=np.frombuffer(json.dumps(manifest).encode(), np.uint8), **arrays)
    return file.getvalue()


def test_the_packaged_model_is_small_and_survives_a_round_trip(model):
    assert len(CONTENT) <= 15_000_000
    assert dump_model(model) == CONTENT


@given(st.integers(0, len(CONTENT) - 1))
def test_a_truncated_file_is_refused(length):
    with pytest.raises(InvalidModel):
        load_model(CONTENT[:length])


@given(PLACES, st.integers(0, 7))
def test_a_flipped_bit_is_refused_or_harmless(place, bit):
    damaged = bytearray(CONTENT)
    damaged[place] ^= 1 << bit
    try:
        loaded = load_model(bytes(damaged))
    except InvalidModel:
        return
    assert dump_model(loaded) == CONTENT


@given(st.binary(max_size=200))
def test_other_bytes_are_refused(content):
    with pytest.raises(InvalidModel):
        load_model(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (archive_of({"format": 99}), "upgrade"),
        (archive_of({"format": 1, "model": {"kind": "os/system", "fields": {}}}), "not a whole model"),
        (archive_of({"format": 1, "model": {"array": "a"}}, a=np.array([{}])), "not a whole model"),
        (archive_of({"format": 1, "model": {"kind": "default/cepstra", "fields": {}}}), "only a part"),
    ],
    ids=["newer", "unknown kind", "pickle", "part"],
)
def test_a_foreign_archive_is_refused_with_its_cause(content, message):
    with pytest.raises(InvalidModel, match=message):
        load_model(content)
