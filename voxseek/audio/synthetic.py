"""Made-up voices for the demo and the tests: babble from a source-filter model of speech."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxseek.audio.pcm import pcm_bytes, wav_head
from voxseek.common.arrays import Doubles, Floats, Ints
from voxseek.common.units import RATE

_HOP = 160
_FFT = 512
_HERTZ = np.fft.rfftfreq(_FFT, 1 / RATE).astype(np.float32)
_PASSAGE_SECONDS = 30

# F1, F2 and F3 of an average man; voicing and hiss in decibels; the centre of the hiss in hertz.
_VOWELS = [
    (290, 2250, 2950, -3, -70, 4000),
    (400, 1950, 2550, -1, -70, 4000),
    (530, 1820, 2480, 0, -70, 4000),
    (660, 1680, 2400, 1, -70, 4000),
    (720, 1120, 2450, 2, -70, 4000),
    (560, 860, 2420, 1, -70, 4000),
    (440, 1050, 2260, -1, -70, 4000),
    (320, 930, 2240, -3, -70, 4000),
    (620, 1220, 2400, 0, -70, 4000),
    (480, 1380, 1720, -1, -70, 4000),
]
_CONSONANTS = [
    (260, 1050, 2200, -9, -70, 4000),  # m
    (270, 1550, 2550, -9, -70, 4000),  # n
    (360, 1100, 2750, -6, -70, 4000),  # l
    (340, 1150, 1500, -6, -70, 4000),  # r
    (260, 1500, 2500, -16, -19, 5600),  # z
    (320, 1500, 2600, -70, -13, 6000),  # s
    (300, 1850, 2650, -70, -12, 3300),  # sh
    (340, 1100, 2100, -70, -27, 4800),  # f
    (300, 1700, 2650, -70, -19, 4300),  # t
    (300, 1900, 2400, -70, -21, 2000),  # k
]
_CLOSURE = (220, 1300, 2400, -30, -70, 4000)
_PAUSE = (500, 1500, 2500, -70, -70, 4000)
_PHONES = np.array([*_VOWELS, *_CONSONANTS, _CLOSURE, _PAUSE], dtype=np.float64)
_PAUSE_PHONE = len(_PHONES) - 1
_CLOSURE_PHONE = len(_PHONES) - 2
_FIRST_STOP = _CLOSURE_PHONE - 2


@dataclass(frozen=True)
class _Speaker:
    pitch: float
    pace: float
    breath: float
    voiced: Floats  # [phones, bins], log amplitude that shapes the pulses
    hissed: Floats  # [phones, bins], and the noise
    formants: Floats  # [phones, formants]
    bandwidths: Floats  # [formants]


def utterance(speaker: int, seconds: float, *, seed: int = 0) -> Floats:
    """Speech-like sound at 16 kHz. `speaker` picks the voice and `seed` what it says."""
    voice = _speaker(speaker)
    rng = np.random.default_rng([speaker, seed, 1])
    samples = np.empty(round(seconds * RATE), dtype=np.float32)
    for first in range(0, len(samples), _PASSAGE_SECONDS * RATE):
        passage = samples[first : first + _PASSAGE_SECONDS * RATE]
        passage[:] = _passage(voice, len(passage) // _HOP + 4, rng)[: len(passage)]
    return samples


def wav_bytes(samples: Floats, rate: int = RATE) -> bytes:
    """A 16-bit WAV file of [n] or [channels, n] samples."""
    data = pcm_bytes(samples)
    return wav_head(len(data), len(np.atleast_2d(samples)), rate) + data


def _speaker(number: int) -> _Speaker:
    rng = np.random.default_rng([number, 0])
    # Steps of an irrational size keep neighbouring numbers far apart.
    height = number * 0.618034 % 1
    tract = 0.93 + 0.2 * height + 0.12 * (number * 0.414214 % 1)
    upper = np.array([3450, 4450, 5500, 6600]) * np.exp(rng.normal(0, 0.04, 4))
    formants = np.hstack([_PHONES[:, :3], np.tile(upper, (len(_PHONES), 1))]) * tract
    formants *= np.exp(rng.normal(0, 0.055, formants.shape))

    # A front end takes off the long-term spectrum, so each phone gets a colour of its own.
    ripples = np.cos(np.outer(np.arange(4, 36), np.pi * np.log1p(_HERTZ / 700) / np.log1p(RATE / 1400)))
    by_class = rng.normal(0, 0.13, (4, len(ripples)))[np.digitize(_PHONES[:, 0], [330, 450, 600])]
    colour = (by_class + rng.normal(0, 0.08, by_class.shape)) @ ripples
    tilt = -rng.uniform(0.4, 0.6) * np.log1p((_HERTZ / rng.uniform(180, 320)) ** 2)
    centres = _PHONES[:, 5:] * np.sqrt(tract) * np.exp(rng.normal(0, 0.08, (len(_PHONES), 1)))
    hiss = -0.8 * np.log1p((np.log((_HERTZ + 100) / centres) / 0.25) ** 2)
    return _Speaker(
        pitch=92 * 2.6**height,
        pace=rng.uniform(0.85, 1.15),
        breath=rng.uniform(0.06, 0.2),
        voiced=(colour + tilt).astype(np.float32),
        hissed=(colour + hiss).astype(np.float32),
        formants=formants.astype(np.float32),
        bandwidths=(np.array([90, 110, 160, 230, 320, 420, 520]) * rng.uniform(0.75, 1.35, 7)).astype(
            np.float32
        ),
    )


def _script(frames: int, pace: float, rng: np.random.Generator) -> tuple[Ints, Floats, Floats]:
    """Each frame's phone, stress in decibels and pitch in octaves: phrases of syllables, with pauses."""
    rows = [(_PAUSE_PHONE, 0.0, 0.0)] * 10
    while len(rows) < frames:
        syllables = int(rng.integers(5, 15))
        for syllable in range(syllables):
            stress = rng.normal()
            melody = 0.15 - 0.3 * syllable / syllables + 0.08 * stress + rng.normal(0, 0.07)
            consonant = len(_VOWELS) + int(rng.integers(len(_CONSONANTS)))
            onset = [(_CLOSURE_PHONE, 5), (consonant, 4)] if consonant >= _FIRST_STOP else [(consonant, 8)]
            vowels = [(int(vowel), 8) for vowel in rng.integers(len(_VOWELS), size=rng.integers(1, 3))]
            for phone, length in onset + vowels:
                rows += [(phone, 2.5 * stress, melody)] * round(length * pace * rng.uniform(0.7, 1.5))
        rows += [(_PAUSE_PHONE, 0.0, 0.1)] * int(rng.integers(15, 40))
    phones, stresses, melodies = np.array(rows[:frames], dtype=np.float32).T
    return phones.astype(np.int64), stresses, melodies


def _smoothed(track: Floats, reach: int) -> Floats:
    weights = np.hanning(2 * reach + 3)[1:-1].astype(np.float32)
    weights /= weights.sum()
    padded = track[np.arange(-reach, len(track) + reach).clip(0, len(track) - 1)]
    return np.asarray(sum(weight * padded[at : at + len(track)] for at, weight in enumerate(weights)))


def _pulses(pitch: Doubles) -> Floats:
    """A pulse train of unit power. Each pulse is shared between the two samples nearest to it."""
    times = np.arange((len(pitch) + 1) * _HOP)
    step = np.interp(times, (np.arange(len(pitch)) + 1) * _HOP, pitch / RATE)
    phase = np.cumsum(step)
    after = np.flatnonzero(np.diff(np.floor(phase))) + 1
    early = phase[after] % 1 / step[after]
    train = -np.sqrt(step)
    train[after - 1] += early / np.sqrt(step[after])
    train[after] += (1 - early) / np.sqrt(step[after])
    return train.astype(np.float32)


def _spectra(signal: Floats) -> np.ndarray[tuple[int, ...], np.dtype[np.complex64]]:
    """Half-overlapping frames, centred in their transform so that filters can ring on both sides."""
    frames = sliding_window_view(signal, 2 * _HOP)[::_HOP] * np.hanning(2 * _HOP + 1)[:-1].astype(np.float32)
    margin = _FFT // 2 - _HOP
    return np.fft.rfft(np.pad(frames, ((0, 0), (margin, margin)))).astype(np.complex64, copy=False)


def _at_level(shapes: Floats, decibels: Floats) -> Floats:
    gains = _smoothed((10 ** (decibels / 20)).astype(np.float32), 1) / np.sqrt(np.mean(shapes**2, axis=1))
    return np.asarray(shapes * gains[:, None], dtype=np.float32)


def _resonances(formants: Floats, bandwidths: Floats) -> Floats:
    power = np.ones((len(formants), len(_HERTZ)), dtype=np.float32)
    for centre, width in zip(formants.T[:, :, None], bandwidths, strict=True):
        power *= (centre**2 + width**2 / 4) / ((_HERTZ - centre) ** 2 + width**2 / 4)
        power *= centre**2 / (_HERTZ + centre) ** 2
    # Stands in for the formants above the last one, without which the top of the spectrum is empty.
    higher = np.exp(0.135 * (np.minimum(_HERTZ, formants[:, -1].mean()) / formants[:, 3].mean() * 3.5) ** 2)
    return np.asarray(np.sqrt(power) * higher, dtype=np.float32)


def _passage(voice: _Speaker, frames: int, rng: np.random.Generator) -> Floats:
    phones, stress, melody = _script(frames, voice.pace, rng)
    wander = _smoothed(rng.standard_normal((frames, 8), dtype=np.float32), 6)
    pitch = voice.pitch * 2 ** (_smoothed(melody, 10) + 0.12 * wander[:, 7] + rng.normal(0, 0.008, frames))
    formants = _smoothed(voice.formants[phones], 3) * (1 + 0.07 * wander[:, :7])
    levels = (_PHONES[phones, 3:5] + stress[:, None]).astype(np.float32)
    tract = _resonances(formants, voice.bandwidths) * np.exp(_smoothed(voice.voiced[phones], 2))
    hiss = np.exp(_smoothed(voice.hissed[phones], 1))

    pulses = _pulses(pitch)
    noise = _spectra(rng.standard_normal(len(pulses), dtype=np.float32))
    glottis = _spectra(pulses) + noise * (voice.breath * (0.5 + _HERTZ / 1200))
    room = 0.006 / np.sqrt(1 + _HERTZ / 500)
    spectra = glottis * _at_level(tract, levels[:, 0]) + noise * (_at_level(hiss, levels[:, 1]) + room)

    pieces = np.pad(np.fft.irfft(spectra), ((0, 0), (0, 4 * _HOP - _FFT))).reshape(frames, 4, _HOP)
    hops = np.zeros((frames + 3, _HOP), dtype=np.float32)
    for at in range(4):
        hops[at : at + frames] += pieces[:, at]
    return np.asarray(np.tanh(0.06 * hops[2:].ravel()), dtype=np.float32)
