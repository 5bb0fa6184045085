"""Fit the part of a model that says who speaks when."""

from collections.abc import Sequence

from voxseek.model.parts import Background, FrontEnd, Splitter
from voxseek.training.lists import Clip
from voxseek.voices.single import SingleVoice


def fit_splitter(
    front_end: FrontEnd, background: Background, clips: Sequence[Clip], *, seed: int
) -> Splitter:
    return SingleVoice()
