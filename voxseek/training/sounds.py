"""Generated music, tones and noise: what a model must not take for a voice. Each has unit power."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft, rfftfreq
from scipy.signal import oaconvolve

from voxseek.common.arrays import Doubles, Floats
from voxseek.common.units import RATE
from voxseek.training.instruments import random_drums, random_instrument

_SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 2, 3, 5, 7, 8, 11), (0, 3, 5, 7, 10))
_KEYPAD = ((697, 770, 852, 941), (1209, 1336, 1477))
_LINE_TONES = ((350, 440), (440, 480), (480, 620), (400, 450), (425,), (1000,), (1400,), (2100,))


def music(seconds: float, rng: np.random.Generator) -> Floats:
    """A piece for some of melody, second voice, chords, bass and drums, mostly in a hall."""
    piece = _Piece(seconds, rng)
    parts = (piece.melody, piece.melody, piece.chords, piece.bass, piece.drums)
    playing = rng.random(len(parts)) < (0.85, 0.3, 0.7, 0.6, 0.5)
    playing[0] |= not playing.any()
    sound = np.zeros(piece.length)
    for part, plays in zip(parts, playing, strict=True):
        if plays:
            sound += _unit(part()) * rng.lognormal(0, 0.5)
    if rng.random() < 0.8:
        sound = _reverberated(sound, rng)
    if rng.random() < 0.15:
        sound = np.tanh(rng.uniform(0.5, 3) * _unit(sound))
    return _unit(_coloured(sound * _swell(piece.length, 0.7, rng.uniform(0, 0.6), rng), 0, 4, rng))


def tones(seconds: float, rng: np.random.Generator) -> Floats:
    """Beeps, keypad tones, dial and hold tones, or a siren."""
    time = np.arange(_length(seconds)) / RATE
    period = rng.uniform(0.15, 3)
    beat = (time / period).astype(int)
    beats = int(beat[-1]) + 1
    kind = rng.integers(4)
    if kind == 0:
        pitches = [np.full(len(time), hertz) for hertz in _LINE_TONES[rng.integers(len(_LINE_TONES))]]
    elif kind == 1:
        pitches = [rng.choice(row, beats)[beat] for row in _KEYPAD]
    elif kind == 2:
        pitches = [rng.choice(np.exp(rng.uniform(5, 8.2, rng.integers(1, 5))), beats)[beat]]
    else:
        sweep = np.sin(2 * np.pi * time / period) if rng.random() < 0.5 else time / period % 1
        pitches = [rng.uniform(300, 1500) * 2 ** (rng.uniform(0.1, 1.2) * sweep)]
    sound = np.sum([np.sin(2 * np.pi * np.cumsum(hertz) / RATE) for hertz in pitches], axis=0)
    if rng.random() < 0.3:
        sound = np.tanh(rng.uniform(1, 10) * sound)
    sound *= time / period % 1 < rng.uniform(0.2, 1.2)
    return _unit(sound + 10 ** rng.uniform(-4.5, -1.5) * rng.standard_normal(len(time)))


def noise(seconds: float, rng: np.random.Generator) -> Floats:
    """Hiss or rumble: steady, in gusts, in knocks or under clatter, now and then with a machine's hum."""
    length = _length(seconds)
    sound = _coloured(rng.standard_normal(length), rng.uniform(0, 1.1), rng.uniform(0, 7), rng)
    kind = rng.random()
    if kind < 0.25:
        sound *= _swell(length, 10 ** rng.uniform(-0.4, 1), rng.uniform(0.3, 1.2), rng)
    elif kind < 0.45:
        knocks = (rng.random(length) < 10 ** rng.uniform(0, 1.5) / RATE) * rng.lognormal(0, 0.7, length)
        fading = np.exp(-np.arange(RATE // 2) / (RATE * 10 ** rng.uniform(-2.5, -0.8)))
        sound *= oaconvolve(knocks, fading)[:length] + 10 ** rng.uniform(-2.5, -1)
    elif kind < 0.65:
        sound = _clatter(length, rng) + 10 ** rng.uniform(-2.5, -0.7) * _unit(sound)
    if rng.random() < 0.2:
        hertz = rng.choice([50, 60, 100, 120, rng.uniform(30, 300)])
        cycle = irfft(np.r_[0, rng.standard_normal(24) / np.arange(1, 25)], 2048)
        hum = cycle[(np.arange(length) * hertz * len(cycle) / RATE).astype(int) % len(cycle)]
        sound = _unit(sound) + rng.lognormal(0, 1) * _unit(hum)
    return _unit(sound)


class _Piece:
    """A key, a tempo and a chord for each bar, which all the parts follow."""

    def __init__(self, seconds: float, rng: np.random.Generator) -> None:
        self.length = _length(seconds)
        self._seconds, self._rng = self.length / RATE, rng
        self._scale = _SCALES[rng.integers(len(_SCALES))]
        self._tonic = 110 * 2 ** rng.random()
        self._beat = 60 / rng.uniform(60, 190)
        self._bar = self._beat * int(rng.integers(2, 5))
        self._roots = rng.integers(0, 6, int(self._seconds / self._bar) + 1)

    def melody(self) -> Doubles:
        rng = self._rng
        notes: list[tuple[float, float, float]] = []
        start, degree, octave = 0.0, 0, int(rng.integers(0, 3))
        lengths, rests = rng.choice([0.25, 0.5, 0.5, 1, 1, 1.5, 2], 3), rng.uniform(0, 0.25)
        while start < self._seconds:
            seconds = self._beat * float(rng.choice(lengths))
            degree = int(np.clip(degree + round(rng.laplace(0, 1.5)), -4, 9))
            if not notes or rng.random() > rests:
                notes.append((start, seconds, self._hertz(degree, octave)))
            start += seconds
        return self._played(notes)

    def chords(self) -> Doubles:
        rng = self._rng
        step = float(rng.choice([self._bar, self._beat, self._beat / 2]))
        size, octave, broken = int(rng.integers(2, 5)), int(rng.integers(0, 2)), rng.random() < 0.3
        notes = []
        for count, start in enumerate(np.arange(0, self._seconds, step).tolist()):
            for third in [count % size] if broken else range(size):
                notes.append((start, step, self._hertz(self._root(start) + 2 * third, octave)))
        return self._played(notes)

    def bass(self) -> Doubles:
        step = self._beat * float(self._rng.choice([0.5, 1, 1, 2]))
        return self._played(
            [
                (start, step, self._hertz(self._root(start) + int(self._rng.choice([0, 0, 2, 4])), -2))
                for start in np.arange(0, self._seconds, step).tolist()
            ]
        )

    def drums(self) -> Doubles:
        rng, sound = self._rng, np.zeros(self.length)
        for stroke, busy in zip(random_drums(rng), (0.25, 0.2, 0.1, 0.6, 0.1), strict=True):
            pattern = (rng.random(16) < busy * rng.uniform(0.3, 1.6)) * rng.uniform(0.4, 1, 16)
            pattern[0] = max(pattern[0], 0.2)
            for count, start in enumerate(np.arange(0, self._seconds, self._beat / 4).tolist()):
                _add(sound, start, stroke * pattern[count % 16])
        return sound

    def _root(self, start: float) -> int:
        return int(self._roots[int(start / self._bar)])

    def _hertz(self, degree: int, octave: int) -> float:
        octaves, step = divmod(degree, len(self._scale))
        return float(self._tonic * 2 ** (octave + octaves + self._scale[step] / 12))

    def _played(self, notes: list[tuple[float, float, float]]) -> Doubles:
        """Sound (start, seconds, hertz) notes on a new instrument. A repeated note is made only once."""
        rng, sound = self._rng, np.zeros(self.length)
        instrument, held = random_instrument(rng), min(1.0, rng.uniform(0.4, 1.4))
        made: dict[tuple[float, float], Doubles] = {}
        for start, seconds, hertz in notes:
            if (seconds, hertz) not in made:
                made[seconds, hertz] = instrument.note(hertz, held * seconds, rng)
            _add(sound, start + rng.uniform(0, 0.02), made[seconds, hertz] * rng.lognormal(0, 0.25))
        return sound


def _clatter(length: int, rng: np.random.Generator) -> Doubles:
    """Rustles, breaths and bumps, each with a colour and a shape of its own."""
    sound = np.zeros(length)
    for start in rng.uniform(0, length / RATE, 1 + int(length / RATE * rng.uniform(0.5, 5))):
        size = int(RATE * 10 ** rng.uniform(-1.4, 0))
        burst = _unit(_coloured(rng.standard_normal(size), rng.uniform(0, 1.3), 7, rng))
        shape = np.interp(np.arange(size) / size, (0, 0.7 * rng.random() ** 3, 1), (0, 1, 0)) ** 2
        _add(sound, start, burst * shape * _swell(size, 40, rng.uniform(0, 1), rng) * rng.lognormal(0, 0.7))
    return sound


def _length(seconds: float) -> int:
    return max(1, round(seconds * RATE))


def _add(sound: Doubles, start: float, note: Doubles) -> None:
    place = sound[int(start * RATE) :][: len(note)]
    place += note[: len(place)]


def _unit(sound: Doubles | Floats) -> Floats:
    return np.asarray(sound / (np.sqrt(np.mean(np.square(sound))) + 1e-12), np.float32)


def _swell(length: int, hertz: float, depth: float, rng: np.random.Generator) -> Doubles:
    """A gain that takes a new random value `hertz` times a second."""
    gains = rng.lognormal(0, depth, int(length / RATE * hertz) + 2)
    return np.asarray(np.interp(np.arange(length) * hertz / RATE, np.arange(len(gains)), gains))


def _coloured(sound: Doubles, slope: float, decibels: float, rng: np.random.Generator) -> Doubles:
    size = next_fast_len(len(sound), real=True)
    hertz, knots = rfftfreq(size, 1 / RATE), np.geomspace(50, RATE / 2, 12)
    gains = np.interp(hertz, knots, 10 ** (rng.normal(0, decibels, len(knots)) / 20)) * (hertz + 50) ** -slope
    return np.asarray(irfft(rfft(sound, size) * gains, size)[: len(sound)])


def _reverberated(sound: Doubles, rng: np.random.Generator) -> Doubles:
    taps = int(RATE * rng.uniform(0.3, 2))
    response = rng.standard_normal(taps) * np.exp(-7 * np.arange(taps) / taps)
    response *= 10 ** (rng.uniform(-14, 6) / 20) / np.linalg.norm(response)
    response[0] = 1
    return np.asarray(oaconvolve(sound, response)[: len(sound)])
