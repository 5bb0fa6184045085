"""Synthetic recordings as WAV bytes."""

from functools import cache

import numpy as np

from voxseek.audio.synthetic import utterance, wav_bytes


@cache
def clip(speaker, take=0, seconds=10):
    return wav_bytes(utterance(speaker, seconds, seed=take))


def programme(*turns, take=0):
    """Each turn is (speaker, seconds)."""
    said = [
        utterance(speaker, seconds, seed=100 * take + n + 50) for n, (speaker, seconds) in enumerate(turns)
    ]
    return wav_bytes(np.concatenate(said))
