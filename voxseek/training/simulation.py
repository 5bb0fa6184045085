"""Simulated conversations with known turns, from single-speaker audio and generated sounds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from voxseek.common.arrays import Floats, Ints, Mask
from voxseek.common.units import FRAMES_PER_SECOND, RATE
from voxseek.training.augmentation import Augmenter
from voxseek.training.sounds import music, noise, tones

NOBODY = -1
PAUSE = -2  # inside a turn, so neither speech nor a mistake to take for speech

_HOP = RATE // FRAMES_PER_SECOND


@dataclass(frozen=True)
class Programme:
    samples: Floats
    talking: Ints  # for each frame: a position in the group, NOBODY or PAUSE


def simulate(group: Sequence[Floats], augmenter: Augmenter, rng: np.random.Generator) -> Programme:
    """Let a group take turns over one channel, now and then with other sounds in between."""
    typical = np.exp(rng.uniform(np.log(2.5), np.log(10)))
    unsteady = rng.uniform(0, 1) * (rng.random() < 0.6)
    if len(group) > 1 and rng.random() < 0.3:
        group = _one_microphone(group)
    turns = [(who, turn) for who, speech in enumerate(group) for turn in _turns(speech, typical, rng)]
    parts, talking = [], []
    for who, turn in (turns[at] for at in rng.permutation(len(turns))):
        after = _sound(rng) if rng.random() < 0.06 else np.zeros(_HOP * rng.integers(0, 60), np.float32)
        parts += [_varied(turn, unsteady, rng), after]
        talking += [np.where(_audible(turn), who, PAUSE), np.full(len(after) // _HOP, NOBODY)]
    return Programme(_transmitted(np.concatenate(parts), augmenter, rng), np.concatenate(talking))


def without_speech(augmenter: Augmenter, rng: np.random.Generator) -> Programme:
    samples = _sound(rng)
    return Programme(_transmitted(samples, augmenter, rng), np.full(len(samples) // _HOP, NOBODY))


def _sound(rng: np.random.Generator) -> Floats:
    sound = (music, tones, noise)[rng.choice(3, p=(0.66, 0.09, 0.25))]
    return sound(int(rng.integers(2, 8)), rng) * np.float32(rng.lognormal(-0.3, 0.6))


def _transmitted(samples: Floats, augmenter: Augmenter, rng: np.random.Generator) -> Floats:
    kind = str(rng.choice(["none", "rough", "telephone"], p=(0.4, 0.42, 0.18)))
    return samples if kind == "none" else augmenter.apply(samples, kind)


def _turns(speech: Floats, typical: float, rng: np.random.Generator) -> list[Floats]:
    speech = speech[: len(speech) // _HOP * _HOP] / (speech.std() + np.float32(1e-9))
    lengths = typical * rng.uniform(0.4, 1.6, len(speech) // RATE + 1)
    cuts = _HOP * np.cumsum(lengths * FRAMES_PER_SECOND).astype(int)
    return np.split(speech, cuts[cuts < len(speech) - RATE])


def _audible(turn: Floats) -> Mask:
    """The frames in or beside the loud parts of a turn, whose speaker has unit power."""
    return np.asarray(maximum_filter1d(np.mean(turn.reshape(-1, _HOP) ** 2, axis=1), 21) > 0.05)


def _varied(turn: Floats, unsteady: float, rng: np.random.Generator) -> Floats:
    """People lean and turn their heads, and now and then music plays under them."""
    taps = np.r_[1, rng.normal(0, 0.12 * unsteady, 3)] * rng.lognormal(0, 0.4 * unsteady)
    turn = np.convolve(turn, taps.astype(np.float32))[: len(turn)]
    if rng.random() < 0.07:
        turn += music(len(turn) / RATE, rng) * np.float32(10 ** (-rng.uniform(1, 16) / 20))
    return turn


def _one_microphone(group: Sequence[Floats]) -> list[Floats]:
    """Bring everyone's broad long-term spectrum close, so that microphones do not tell them apart."""
    levels = []
    for speech in group:
        pieces = speech[: len(speech) // 32 * 32].reshape(-1, 32)[::8] * np.hanning(32)
        levels.append(np.log(np.mean(np.abs(np.fft.rfft(pieces)) ** 2, axis=0) + 1e-12) / 2)
    gains = np.exp(0.7 * (np.mean(levels, axis=0) - np.array(levels)))
    filters = np.fft.fftshift(np.fft.irfft(gains), axes=1) * np.hanning(33)[:32]
    return [
        np.convolve(speech, taps.astype(np.float32), "same")
        for speech, taps in zip(group, filters, strict=True)
    ]
