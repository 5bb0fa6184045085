"""Synthesised instruments and drums, from which generated music is put together."""

from dataclasses import dataclass

import numpy as np

from voxseek.common.arrays import Doubles
from voxseek.common.units import RATE

_TABLE = 1024
_FAMILIES = ("bowed", "plucked", "brass", "reed", "flute", "struck", "organ")


@dataclass(frozen=True)
class Instrument:
    """A timbre. Notes fade from a bright waveform to a dull one, as strings and bars do."""

    partials: Doubles  # amplitude of each harmonic
    body: Doubles  # gain at each of `_BODY_HERTZ`, whatever the pitch
    attack: float  # seconds
    decay: float  # nepers a second
    ring: float  # seconds that a released note sounds on
    vibrato: float  # depth, as a share of the pitch
    players: int  # several, slightly out of tune, make a section
    breath: float  # share of noise from bow or air
    overtone: float  # amplitude of one partial that is no harmonic

    def note(self, hertz: float, seconds: float, rng: np.random.Generator) -> Doubles:
        time = np.arange(int((seconds + self.ring) * RATE)) / RATE
        bright, dull = self._waveforms(hertz)
        brightness = np.exp(-2 * self.decay * time)
        sound = self.breath * rng.standard_normal(len(time))
        for _ in range(self.players):
            pitch = hertz * (1 + rng.normal(0, 0.002 * self.players))
            speed = rng.uniform(4.5, 7)
            wobble = self.vibrato * np.sin(2 * np.pi * speed * time + rng.uniform(0, 7)) / (2 * np.pi * speed)
            scoop = rng.normal(0, self.vibrato / 8) * np.exp(-25 * time)
            position = (_TABLE * (pitch * (time + wobble + scoop) + rng.random())).astype(int) % _TABLE
            sound += brightness * bright[position] + (1 - brightness) * dull[position]
        if self.overtone and hertz * 4 < RATE / 2:
            sound += self.overtone * brightness * np.sin(2 * np.pi * hertz * rng.uniform(2.7, 4) * time)
        released = np.clip((seconds + self.ring - time) / self.ring, 0, 1) ** 2
        envelope = np.minimum(1, time / self.attack) * np.exp(-self.decay * time) * released
        return np.asarray(sound * envelope / np.sqrt(self.players))

    def _waveforms(self, hertz: float) -> tuple[Doubles, Doubles]:
        harmonics = np.arange(1, min(len(self.partials), max(1, int(0.48 * RATE / hertz))) + 1)
        gains = self.partials[: len(harmonics)] * np.interp(harmonics * hertz, _BODY_HERTZ, self.body)
        spectrum = np.r_[0, gains * np.exp(1j * harmonics**2)] * _TABLE / np.linalg.norm(gains)
        return np.fft.irfft(spectrum, _TABLE), np.fft.irfft(spectrum / np.r_[1, harmonics], _TABLE)


_BODY_HERTZ = np.geomspace(80, RATE / 2, 24)


def random_instrument(rng: np.random.Generator) -> Instrument:
    family = _FAMILIES[rng.integers(len(_FAMILIES))]
    harmonics = np.arange(1.0, 61)
    slope = {"bowed": 0.9, "brass": 0.4, "flute": 2.4, "struck": 1.7}.get(family, 1.1) * rng.uniform(0.7, 1.4)
    partials = harmonics**-slope * rng.lognormal(0, 0.4, len(harmonics))
    if family == "reed":
        partials[1::2] *= rng.uniform(0.05, 0.7)
    elif family == "plucked":
        partials *= np.abs(np.sin(np.pi * harmonics * rng.uniform(0.08, 0.4))) + 0.05
    elif family == "brass":
        partials *= np.exp(-harmonics / rng.uniform(4, 14))
    fading = family in ("plucked", "struck")
    return Instrument(
        partials=partials,
        body=rng.lognormal(0, 0.9 if family in ("bowed", "reed") else 0.4, len(_BODY_HERTZ)),
        attack=rng.uniform(0.002, 0.008) if fading else rng.uniform(0.01, 0.12),
        decay=rng.uniform(1, 9) if fading else rng.uniform(0, 0.8),
        ring=rng.uniform(0.03, 0.6 if fading else 0.15),
        vibrato=0.0 if fading or rng.random() < 0.25 else rng.uniform(0.002, 0.022),
        players=int(rng.integers(1, 4)) if family in ("bowed", "brass", "organ") else 1,
        breath=0.0 if fading else 10 ** rng.uniform(-3, -1.2),
        overtone=rng.uniform(0, 1) if family == "struck" else 0.0,
    )


def random_drums(rng: np.random.Generator) -> list[Doubles]:
    """One stroke each of a bass drum, a snare, a tom, a closed cymbal and an open one."""
    time = np.arange(RATE // 2) / RATE

    def skin(low: float, high: float, decay: float) -> Doubles:
        phase = rng.uniform(low, high) * (time - rng.uniform(0, 0.04) * np.exp(-30 * time))
        return np.asarray(np.sin(2 * np.pi * phase) * np.exp(-decay * rng.uniform(0.6, 1.6) * time))

    def rattle(sharpness: int, decay: float) -> Doubles:
        hiss = np.diff(rng.standard_normal(len(time) + sharpness), sharpness)
        return np.asarray(hiss / hiss.std() * np.exp(-decay * rng.uniform(0.6, 1.6) * time))

    snare = skin(150, 260, 25) + 0.7 * rattle(0, 22)
    return [3 * skin(45, 80, 14), snare, 1.5 * skin(90, 400, 14), 0.3 * rattle(3, 60), 0.2 * rattle(2, 9)]
