from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentimelineio import opentime

from voxseek.common.timecode import FrameRate
from voxseek.inputs import FrameRateName

RATES = st.sampled_from(get_args(FrameRateName))


@given(RATES, st.integers(0, 23 * 3600 * 24))
def test_timecode_agrees_with_opentimelineio(name, frame):
    rate = FrameRate.named(name)
    assert str(rate) == name
    assert rate.frame(rate.label(frame)) == frame
    assert opentime.from_timecode(rate.text(frame), float(rate.exact)).value == frame


@pytest.mark.parametrize(
    ("frame", "text"),
    [(1799, "00:00:59;29"), (1800, "00:01:00;02"), (17982, "00:10:00;00"), (24 * 107892, "00:00:00;00")],
)
def test_drop_frame_skips_numbers_but_for_every_tenth_minute(frame, text):
    assert FrameRate.named("29.97df").text(frame) == text
