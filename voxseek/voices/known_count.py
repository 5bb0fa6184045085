"""Ward's linkage on whole voices, down to a number of people that the user knows."""

from dataclasses import replace

import numpy as np

from voxseek.common.arrays import Floats
from voxseek.common.spans import duration, merged
from voxseek.common.units import FRAMES_PER_SECOND
from voxseek.model.interfaces import DiarizedVoice, Scorer
from voxseek.neural.prints import EMBEDDED_SECONDS, direction, quantised, stacked
from voxseek.voices.thresholds import NETWORK_WEIGHT
from voxseek.voices.turns import BRIDGED


def merged_down(voices: list[DiarizedVoice], people: int, scorer: Scorer) -> list[DiarizedVoice]:
    """Voices on different channels never merge, so more than `people` can be left."""
    if len(voices) <= people:
        return voices
    voices = list(voices)
    vectors = np.array([_vector(voice, scorer) for voice in voices])
    cosines = vectors @ vectors.T
    while len(voices) > people:
        # Past a print's worth of speech a voice is no surer, and a guest counts as much as the host.
        sizes = np.minimum([voice.statistics.seconds for voice in voices], EMBEDDED_SECONDS)
        channels = np.array([voice.channel for voice in voices])
        possible = np.triu(channels[:, None] == channels, 1)
        if not possible.any():
            break
        costs = np.where(possible, (1 - cosines) / np.add.outer(1 / sizes, 1 / sizes), np.inf)
        kept, gone = map(int, np.unravel_index(costs.argmin(), costs.shape))
        voices[kept] = _both(voices[kept], voices.pop(gone))
        vectors, cosines = np.delete(vectors, gone, 0), np.delete(np.delete(cosines, gone, 0), gone, 1)
        vectors[kept] = _vector(voices[kept], scorer)
        cosines[kept] = cosines[:, kept] = vectors @ vectors[kept]
    return voices


def _vector(voice: DiarizedVoice, scorer: Scorer) -> Floats:
    ace: Floats = scorer.vectors(np.frombuffer(scorer.encode(voice.statistics), np.uint8)[None])[0]
    if voice.neural_print is None:
        return ace
    return np.append(ace * (1 - NETWORK_WEIGHT) ** 0.5, stacked([voice.neural_print]) * NETWORK_WEIGHT**0.5)


def _both(*voices: DiarizedVoice) -> DiarizedVoice:
    larger, smaller = sorted(voices, key=lambda voice: -voice.statistics.seconds)
    surest = list(larger.surest)
    for span in smaller.surest:
        if duration([*surest, span]) <= EMBEDDED_SECONDS:
            surest.append(span)
    prints = [voice.neural_print for voice in voices if voice.neural_print]
    seconds = [voice.statistics.seconds for voice in voices]
    return replace(
        larger,
        segments=merged(larger.segments + smaller.segments, gap=BRIDGED / FRAMES_PER_SECOND),
        statistics=larger.statistics + smaller.statistics,
        surest=merged(surest),
        neural_print=quantised(direction(prints, seconds)) if prints else None,
    )
