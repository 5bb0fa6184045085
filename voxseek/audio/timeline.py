"""From a track's frames to samples of one rate, at their true times."""

import math
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple, cast

import av
import numpy as np

from voxseek.audio.channels import PANNED_DECIBELS
from voxseek.audio.formats.track import SHORTEST_LOSS, Track
from voxseek.audio.resampling import Resampler
from voxseek.common.arrays import Floats
from voxseek.common.spans import Span

_JITTER = 0.04  # timestamps may stray this far from the count of samples
_PROOF_SECONDS = 1.0  # a leap of the timestamps is believed once they have kept to it so long
_MODEST_LEAP = 60.0  # one this short is also believed if they do not come back
_LONGEST_OVERLAP = 1.0  # a longer step back is a reset of the clock
_BATCH_SECONDS, _BATCH_SAMPLES = 4.0, 2**23
_OPENING_SECONDS = 60.0
_LOUDEST = 1e10  # no scale of float samples goes so high
_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


class PlacedSamples(NamedTuple):
    position: int
    samples: Floats  # [channels, n]


def placed_samples(
    track: Track, start: float, end: float, damage: list[Span], rate: int
) -> Iterator[PlacedSamples]:
    """The track's samples in order, with gaps where sound was lost. Losses are added to `damage`."""
    run: _Run | None = None
    time = 0.0
    lead = cache(partial(_lead_channel, track))
    for item in _placed(track, start, end, damage):
        if isinstance(item, float):
            if run:
                yield run.take(last=True)
            run, time = None, item
            continue
        run = run or _Run(item, time, track.channels, lead, damage, rate)
        item.pts = None
        try:
            run.fifo.write(item)
        except ValueError:  # The rate or the layout has changed.
            yield run.take(last=True)
            run = _Run(item, run.time, track.channels, lead, damage, rate)
            run.fifo.write(item)
        if run.fifo.samples_written >= run.due:
            yield run.take(last=False)
    if run:
        yield run.take(last=True)


def _placed(track: Track, start: float, end: float, damage: list[Span]) -> Iterator[av.AudioFrame | float]:
    """The frames, with their time ahead of the first and of each that does not follow on."""
    tick, origin = track.tick, track.origin
    clock = math.nan  # where the next frame belongs if none is lost
    held: list[av.AudioFrame] = []  # since a leap that is still in doubt
    held_from = leap = drift = 0.0
    broken = sudden = joined = False

    def believe() -> Iterator[av.AudioFrame | float]:
        nonlocal clock, origin, drift, broken
        reset = not -_LONGEST_OVERLAP < leap <= track.longest_gap
        step = 0.0 if reset else leap
        origin += leap - step
        if broken or (sudden and step > 0):
            damage.append(Span(held_from, held_from + max(0.0, step)))
        clock, drift, broken = clock + step, drift - leap, False
        yield held_from + step
        yield from held
        held.clear()

    for frame in track.frames(start, end):
        if not isinstance(frame, av.AudioFrame):
            broken, joined = broken or frame is None, joined or frame is not None
            continue
        pts, lurch = frame.pts, 0.0
        if math.isnan(clock):
            clock = 0.0 if pts is None else pts * tick - origin
            if broken and start == 0:
                damage.append(Span(0.0, max(0.0, clock)))
            broken = joined = False
            yield clock
        elif pts is not None:
            lurch = pts * tick - origin - clock - drift
            drift += lurch
        if held and (joined or abs(drift - leap) >= _JITTER):
            if joined or 0 <= leap < min(drift, _MODEST_LEAP):
                yield from believe()
            yield from held
            held.clear()
        if not held and (broken or joined or not -_JITTER < drift < _JITTER):
            # Two clocks that slowly part are no damage.
            held_from, leap, sudden = clock, drift, abs(lurch) > _JITTER / 4 and not joined
            joined = False
            held.append(frame)
        elif held:
            held.append(frame)
        else:
            yield frame
        clock += frame.samples / frame.rate
        if held and clock - held_from > _PROOF_SECONDS:
            yield from believe()
    if held and leap < _MODEST_LEAP:
        yield from believe()
    yield from held

    if track.seconds and track.seconds - clock > SHORTEST_LOSS:
        damage.append(Span(clock, track.seconds))
    elif clock > 0 and (broken or track.cut_short):
        damage.append(Span(clock, clock))


class _Run:
    """Frames of one rate and layout that follow on. They are converted in batches, which costs far less."""

    def __init__(
        self,
        first: av.AudioFrame,
        time: float,
        channels: int,
        lead: Callable[[], int],
        damage: list[Span],
        target: int,
    ) -> None:
        self.fifo = av.AudioFifo()
        self.time, self._target = time, target
        self._rate, self._channels, self._lead, self._damage = first.rate, channels, lead, damage
        self._batch = min(_BATCH_SECONDS * self._rate, _BATCH_SAMPLES / channels)
        self.due = self._batch
        self._position = round(time * target)
        self._resampler: Resampler | None = None  # until there is sound

    def take(self, *, last: bool) -> PlacedSamples:
        frame = self.fifo.read()
        samples = np.zeros((self._channels, 0), np.float32) if frame is None else self._fitted(frame)
        self.due = self.fifo.samples_written + self._batch
        self.time += samples.shape[1] / self._rate
        if self._rate != self._target and not self._resampler:
            if samples.any():
                self._resampler = Resampler(self._rate, self._channels, self._target)
            else:
                samples = np.zeros(
                    (self._channels, round(self.time * self._target) - self._position), np.float32
                )
        if self._resampler:
            samples = self._resampler.convert(samples, last=last)
        self._position += samples.shape[1]
        return PlacedSamples(self._position - samples.shape[1], samples)

    def _fitted(self, frame: av.AudioFrame) -> Floats:
        samples = _floats(frame)
        if frame.format.packed.name in ("flt", "dbl"):
            with np.errstate(over="ignore", invalid="ignore"):
                self._drop_nonsense(samples)
        return _with_channels(samples, self._channels, self._lead)

    def _drop_nonsense(self, samples: Floats) -> None:
        if np.vdot(samples, samples) < _LOUDEST**2:
            return
        bad = ~(np.abs(samples) < _LOUDEST)
        samples[bad] = 0
        times = self.time + np.flatnonzero(bad.any(axis=0)) / self._rate
        for group in np.split(times, np.flatnonzero(np.diff(times) > 0.1) + 1):
            if len(group):
                self._damage.append(Span(float(group[0]), float(group[-1]) + 1 / self._rate))


def _with_channels(samples: Floats, channels: int, lead: Callable[[], int]) -> Floats:
    """Fit a stream whose layout changed midway to the number of channels that it began with."""
    if len(samples) == channels:
        return samples
    fitted = np.zeros((channels, samples.shape[1]), np.float32)
    extras: Floats
    if len(samples) < channels and lead() >= len(samples):
        # The voices go on where they were: in the centre, when surround gives way to stereo.
        mixed, extras = fitted[lead() :][:1], samples / np.float32(len(samples))
    else:
        fitted[: len(samples)] = samples[:channels]
        mixed, extras = fitted, samples[channels:]
    for extra in extras:
        # The sign keeps an out-of-phase copy from cancelling.
        mixed += np.where(mixed @ extra < -0.1 * (extra @ extra), -1, 1)[:, None] * extra
    return fitted


def _lead_channel(track: Track) -> int:
    """The channel that carries the track's opening sound. It is the same wherever reading began."""
    energies, seconds = np.zeros(track.channels), 0.0
    for frame in track.frames(0.0, math.inf):
        if not isinstance(frame, av.AudioFrame):
            continue
        if frame.layout.nb_channels != track.channels or seconds > _OPENING_SECONDS:
            break
        samples = np.nan_to_num(_floats(frame), posinf=0, neginf=0)
        energies += np.square(samples, dtype=np.float64).sum(axis=1)
        seconds += frame.samples / frame.rate if samples.any() else 0.0
    return int(np.argmax(energies >= energies.max() / 10 ** (PANNED_DECIBELS / 10)))


def _floats(frame: av.AudioFrame) -> Floats:
    kind = np.dtype(_SAMPLE_TYPES[frame.format.packed.name])
    count = frame.samples * (1 if frame.format.is_planar else frame.layout.nb_channels)
    planes = [np.frombuffer(cast(bytes, plane), kind, count) for plane in frame.planes]
    rows = planes if frame.format.is_planar else planes[0].reshape(frame.samples, -1).T
    with np.errstate(over="ignore", invalid="ignore"):
        samples = np.array(rows, dtype=np.float32, order="C")
    if kind.kind == "u":
        samples -= 128
    if kind.kind != "f":
        samples *= 2.0 ** (1 - 8 * kind.itemsize)
    return samples
