"""Speaker verification: whether two clips hold the same person."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from voxseek.errors import VoxseekError, error_from
from voxseek.inputs import Audio, Part
from voxseek.model.file import Model
from voxseek.model.interfaces import DiarizedVoice
from voxseek.neural.prints import stacked
from voxseek.results import Comparison
from voxseek.runtime.sandbox import Decoder
from voxseek.scoring.calibration import chance
from voxseek.scoring.neural_norm import packaged_cohort
from voxseek.scoring.verification import MATCH_CHANCE, pair_scores
from voxseek.services.search.clips import clip_voices, neural_print
from voxseek.services.search.resolve import audio_source

if TYPE_CHECKING:
    from voxseek.neural.network import Network
    from voxseek.neural.segmentation import Segmenter

_ORDINALS = ("first", "second")


def compare_clips(
    decoder: Decoder,
    model: Model,
    segmenter: "Segmenter | None",
    network: "Network | None",
    clips: tuple[Audio, Audio],
) -> Comparison:
    """Every voice of one clip is set against every voice of the other, and the best pair decides."""
    sides, neural_prints = [], list[bytes]()
    for which, audio in zip(_ORDINALS, clips, strict=True):
        try:
            source = audio_source(audio)
            sides.append(clip_voices(decoder, source, Part(), model, segmenter, network))
            neural_prints += [neural_print(decoder, source, voice, network) for voice in sides[-1] if network]
        except VoxseekError as error:
            raise error_from(error.code, f"The {which} clip: {error}") from error
    statistics, first = [voice.statistics for side in sides for voice in side], len(sides[0])
    embeddings = stacked(neural_prints) if network else None
    if embeddings is not None and not packaged_cohort().fits(embeddings):
        embeddings = None
    prints = np.array([np.frombuffer(model.scorer.encode(one), np.uint8) for one in statistics])
    queries = [model.scorer.query([one]) for one in statistics]
    apart, together = (
        pairs[:first, first:] for pairs in pair_scores(model.scorer, queries, prints, embeddings)
    )
    chance_apart, any_pair = (min(1.0, one.size * float(chance(one).min())) for one in (apart, together))
    match = any_pair <= MATCH_CHANCE
    best = np.unravel_index((together if match else apart).argmax(), apart.shape)
    one, other = (side[at] for side, at in zip(sides, best, strict=True))

    notices = [
        _which_voice(*side) for side in zip(_ORDINALS, sides, (one, other), strict=True) if side[1][1:]
    ]
    if network and embeddings is None:
        notices.append("Only an archive shows how this network scores other people, so ACE alone was used.")
    if match and embeddings is None:
        notices.append("ACE alone can take two people on one microphone for one.")
    if undecided := chance_apart <= MATCH_CHANCE < any_pair:
        notices.append(
            "The voices are alike, but two people on one microphone can be as alike. If the clips were"
            " recorded in different places, this is probably one person."
        )
    return Comparison(
        score=round(float(apart[best]), 3),
        chance=any_pair,
        match=match,
        undecided=undecided,
        speech_seconds=(round(one.statistics.seconds, 2), round(other.statistics.seconds, 2)),
        engines=["ace"] if embeddings is None else ["ace", "neural"],
        notices=notices,
    )


def _which_voice(which: str, voices: Sequence[DiarizedVoice], best: DiarizedVoice) -> str:
    channel = f" on channel {best.channel}" if any(voice.channel for voice in voices) else ""
    return (
        f"The {which} clip holds {len(voices)} voices. The most alike talks{channel}"
        f" from {best.segments[0].start:.1f} s."
    )
