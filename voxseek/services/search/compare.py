"""Whether two clips hold the same person."""

import numpy as np

from voxseek.errors import VoxseekError, error_from
from voxseek.inputs import Audio, Part
from voxseek.model.file import Model
from voxseek.results import Comparison
from voxseek.runtime.sandbox import Decoder
from voxseek.services.search.clips import clip_voices
from voxseek.services.search.resolve import audio_source

# Two clips match when at most this share of other people would score as high.
_MATCH_CHANCE = 0.01


def compare_clips(decoder: Decoder, model: Model, first: Audio, second: Audio) -> Comparison:
    clips = {}
    for which, audio in (("first", first), ("second", second)):
        try:
            clips[which] = clip_voices(decoder, audio_source(audio), Part(), model)
        except VoxseekError as error:
            raise error_from(error.code, f"The {which} clip: {error}") from error
    one, other = (voices[0].statistics for voices in clips.values())
    scores, chances = [], []
    for asked, stored in ((one, other), (other, one)):  # Both ways, so that the order does not matter.
        query = model.scorer.query([asked])
        scores.append(query.exact(np.frombuffer(model.scorer.encode(stored), np.uint8)[None]))
        chances.append(query.chance(scores[-1]))
    chance = float(np.sqrt(np.prod(chances)))
    return Comparison(
        score=round(float(np.mean(scores)), 3),
        chance=chance,
        match=chance <= _MATCH_CHANCE,
        speech_seconds=(round(one.seconds, 2), round(other.seconds, 2)),
        notices=[
            f"The {which} clip holds {len(voices)} voices; the one who talks most was used."
            for which, voices in clips.items()
            if len(voices) > 1
        ],
    )
