"""Data augmentation: generated rooms, noise, music, babble, microphones, telephones and codecs."""

import io
from collections.abc import Sequence

import numpy as np
import soundfile
import soxr
from scipy.signal import oaconvolve

from voxseek.common.arrays import Doubles, Floats
from voxseek.common.units import RATE
from voxseek.training import sounds

CONDITIONS = ("plain", "rough", "telephone", "mild", "rough")

_LINE_RATE = 8000
_SOUND_SECONDS = 8
_HERTZ = np.linspace(0, RATE / 2, 513)


class Augmenter:
    """Holds `variety` pieces each of noise and of music, and babble made from `voices`."""

    def __init__(self, voices: Sequence[Floats], variety: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._sounds = [make(_SOUND_SECONDS, rng) for make in (sounds.noise, sounds.music) * variety]
        self._sounds += [self._babble(voices) for _ in range(variety // 3)]

    def apply(self, samples: Floats, condition: str) -> Floats:
        """The same speech as if recorded otherwise. `condition` is one of `CONDITIONS`."""
        rng, samples = self._rng, _unit(samples)
        if condition == "plain":
            return _filtered(samples, self._microphone(rng.uniform(0, 2)), None)
        if condition == "mild":
            samples, gains = (
                self._with_sound(samples, rng.uniform(22, 45)),
                self._microphone(rng.uniform(1, 3.5)),
            )
            return _filtered(samples, gains, self._room(0.6, (6, 22)))
        if condition == "telephone":
            return self._telephoned(samples)
        if rng.random() < 0.7:
            samples = self._with_sound(samples, rng.uniform(6, 28))
        gains = self._microphone(rng.uniform(1, 4.5))
        if rng.random() < 0.2:
            gains /= 1 + (_HERTZ / rng.uniform(4000, 7800)) ** 60
        samples = _unit(_filtered(samples, gains, self._room() if rng.random() < 0.6 else None))
        if rng.random() < 0.04:
            samples = np.clip(samples, *np.array([-1, 1], np.float32) * rng.uniform(1, 4))
        if rng.random() < 0.06:
            options = {"bitrate_mode": "CONSTANT", "compression_level": rng.uniform(0.75, 0.92)}
            samples = _coded(samples, RATE, format="MP3", **options)
        return samples

    def _telephoned(self, samples: Floats) -> Floats:
        rng = self._rng
        if rng.random() < 0.75:
            samples = self._with_sound(samples, rng.uniform(14, 38))
        gains = self._microphone(rng.uniform(0.5, 3.5))
        gains /= 1 + (rng.uniform(120, 380) / (_HERTZ + 1)) ** rng.uniform(3, 9)
        gains /= 1 + (_HERTZ / rng.uniform(3200, 3900)) ** rng.uniform(25, 60)
        samples = _filtered(samples, gains, self._room() if rng.random() < 0.15 else None)
        codec = str(rng.choice(["ULAW", "ALAW", "PCM_16", "GSM610"], p=[0.5, 0.25, 0.2, 0.05]))
        samples = _coded(np.ascontiguousarray(samples[::2]), _LINE_RATE, format="WAV", subtype=codec)
        return np.asarray(soxr.resample(samples, _LINE_RATE, RATE), np.float32)

    def _babble(self, voices: Sequence[Floats]) -> Floats:
        talkers = self._rng.integers(len(voices), size=self._rng.integers(3, 8))
        return _unit(np.sum([np.resize(_unit(voices[n]), _SOUND_SECONDS * RATE) for n in talkers], axis=0))

    def _with_sound(self, samples: Floats, decibels_below: float) -> Floats:
        sound = self._sounds[self._rng.integers(len(self._sounds))]
        sound = np.resize(np.roll(sound, self._rng.integers(len(sound))), len(samples))
        return samples + np.float32(10 ** (-decibels_below / 20)) * sound

    def _microphone(self, decibels: float) -> Doubles:
        return np.asarray(10 ** (tone_colour(_HERTZ, decibels, self._rng) / 20))

    def _room(self, longest: float = 2.5, decibels_below: tuple[float, float] = (-1, 15)) -> Floats:
        """An impulse response: the direct sound, a few reflections, and a tail whose treble fades first."""
        rng = self._rng
        seconds = np.exp(rng.uniform(np.log(0.2), np.log(longest)))  # to fade by 60 dB
        time = np.arange(int(RATE * min(0.6 * seconds, 1)), dtype=np.float32) / RATE
        bright = rng.standard_normal(len(time), dtype=np.float32)
        dull = _unit(np.convolve(bright, np.hanning(rng.integers(5, 16)), "same").astype(np.float32))
        fading = np.exp(-6.9 * time / seconds)
        response = dull * fading + bright * fading ** rng.uniform(1, 2.5) * rng.uniform(0.3, 2)
        gap = int(rng.integers(20, 300))
        response[:gap] = 0
        response /= np.linalg.norm(response)
        response[rng.integers(20, 800, 8)] += rng.normal(0, rng.uniform(0, 0.3), 8)
        response *= 10 ** (-rng.uniform(*decibels_below) / 20) / np.linalg.norm(response)
        response[0] = 1
        return np.asarray(response, np.float32)


def tone_colour(hertz: Doubles, decibels: float, rng: np.random.Generator) -> Doubles:
    """A random gain in decibels at each frequency: a broad curve with a finer ripple on it."""
    curve = np.zeros(len(hertz))
    for knots, depth in ((int(rng.integers(6, 13)), decibels), (32, decibels * rng.uniform(0, 0.4))):
        places = np.geomspace(rng.uniform(30, 70), RATE / 2, knots)
        curve += np.interp(hertz, places, rng.normal(0, depth, knots))
    return curve


def at_speed(samples: Floats, speed: float) -> Floats:
    """Speed perturbation: played faster or slower, a voice passes for someone else's."""
    return samples if speed == 1 else np.asarray(soxr.resample(samples, RATE * speed, RATE, "MQ"), np.float32)


def _unit(samples: Floats) -> Floats:
    return samples / np.float32(np.sqrt(samples @ samples / len(samples)) + 1e-12)


def _filtered(samples: Floats, gains: Doubles, room: Floats | None) -> Floats:
    response = np.fft.fftshift(np.fft.irfft(gains)).astype(np.float32)
    delay = len(response) // 2
    if room is not None:
        response = oaconvolve(room, response)
    return np.asarray(oaconvolve(samples, response)[delay : delay + len(samples)], np.float32)


def _coded(samples: Floats, rate: int, **options: object) -> Floats:
    file = io.BytesIO()
    soundfile.write(file, samples * np.float32(0.7 / (np.abs(samples).max() + 1e-12)), rate, **options)
    file.seek(0)
    return np.asarray(soundfile.read(file, dtype="float32")[0])
