"""Recordings whose turns are known, and a check that their voices were found."""

from collections import defaultdict
from functools import cache

import numpy as np

from voxseek.audio.synthetic import utterance
from voxseek.common.spans import Span, duration, overlap
from voxseek.common.units import RATE
from voxseek.voices.find import find_voices


@cache
def speech(speaker, seconds, seed=0):
    samples = utterance(speaker, seconds, seed=seed)
    return 0.05 * samples / samples.std()


def programme(parts):
    """Join (speaker or None, samples) parts. Gives the samples, and each speaker's turns."""
    turns, start = defaultdict(list), 0.0
    for speaker, samples in parts:
        if speaker is not None:
            turns[speaker].append(Span(start, start + len(samples) / RATE))
        start += len(samples) / RATE
    return np.concatenate([samples for _, samples in parts], dtype=np.float32), dict(turns)


def talk(*turns):
    return programme([(who, speech(who, seconds, n)) for n, (who, seconds) in enumerate(turns)])


def voices_of(samples, model, *, block=20 * RATE, **options):
    channels = np.atleast_2d(samples)
    blocks = (channels[:, at : at + block].copy() for at in range(0, channels.shape[1], block))
    return find_voices(blocks, model, **options)


def accuracy(voices, spans):
    """Precision and recall of the voice that covers most of a speaker's turns."""
    shared, said = max((overlap(voice.segments, spans), duration(voice.segments)) for voice in voices)
    return shared / said, shared / duration(spans)


def assert_found(voices, turns, least=0.88):
    assert len(voices) == len(turns)
    for speaker, spans in turns.items():
        assert min(accuracy(voices, spans)) >= least, speaker
