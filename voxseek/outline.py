"""A recording's loudness over time. It draws waveforms, and tells a rebroadcast from a new recording."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from voxseek.arrays import Floats
from voxseek.model.parts import RATE
from voxseek.spans import Span

STEPS_PER_SECOND = 20
_STEP = RATE // STEPS_PER_SECOND
_FLOOR_DB, _LEVELS_PER_DB = -120, 2
_PROBE_STEPS = 20 * STEPS_PER_SECOND
_RANGE = 30 * _LEVELS_PER_DB  # What lies further below a voice's peaks is the channel's noise.
_ALIKE = 0.82  # Short stretches must correlate more, as a few syllables can agree by chance.


class Outliner:
    """Measures blocks of samples as they pass."""

    def __init__(self) -> None:
        self.levels = bytearray()
        self.samples = 0
        self._rest: Floats | None = None

    def passing(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        for block in blocks:
            self.add(block)
            yield block

    def add(self, block: Floats) -> None:
        self.samples += block.shape[1]
        if self._rest is not None and self._rest.size:
            block = np.concatenate([self._rest, block], axis=1)
        whole = block.shape[1] // _STEP
        steps = block[:, : whole * _STEP].reshape(len(block), whole, _STEP)
        self._rest = block[:, whole * _STEP :].copy()
        power = np.vecdot(steps, steps).sum(axis=0) / _STEP
        levels = (10 * np.log10(power + 1e-20) - _FLOOR_DB) * _LEVELS_PER_DB
        self.levels += np.clip(levels, 0, 255).astype(np.uint8).tobytes()


def why_no_speech(levels: bytes) -> str:
    """Name the cause, for audio in which no voice was found."""
    seconds = len(levels) / STEPS_PER_SECOND
    if seconds < 1.5:
        return f"The audio is too short: {seconds:.1f} s, where a voice needs about 2 s of speech."
    if max(levels) < (-85 - _FLOOR_DB) * _LEVELS_PER_DB:
        return "The audio is silent."
    return "No speech was found: the audio holds only music, tones or noise, or under about a second of talk."


def peaks(levels: bytes, count: int) -> list[float]:
    """At most `count` amplitudes, scaled so that the loudest is 1."""
    values = np.frombuffer(levels, np.uint8)
    if not values.any():
        return [0.0] * min(count, len(values))
    starts = np.linspace(0, len(values), min(count, len(values)), endpoint=False).astype(int)
    loudest = np.maximum.reduceat(values, starts).astype(float)
    return list(np.round(10 ** ((loudest - loudest.max()) / _LEVELS_PER_DB / 20), 3).tolist())


def same_audio(
    segments: Sequence[Span], levels: bytes, other_segments: Sequence[Span], other_levels: bytes
) -> bool:
    """Whether the loudness of one voice's segments recurs, syllable for syllable, in another's."""
    spans, other_talk = _steps(segments, levels), np.concatenate(_steps(other_segments, other_levels))
    longest, talk = max(spans, key=len), np.concatenate(spans)
    # The ends are left out, as a rebroadcast may be cut a little differently.
    probe = longest[len(longest) // 8 : len(longest) - len(longest) // 8][:_PROBE_STEPS]
    if len(probe) < STEPS_PER_SECOND or not len(other_talk):
        return False
    # It can only be about as far into the other's talk as it is into this one's.
    slack = abs(len(talk) - len(other_talk)) + len(talk) // 30 + _PROBE_STEPS
    reach = np.searchsorted(talk, probe[0]) + np.array([-slack, slack])
    first, last = other_talk[reach.clip(0, len(other_talk) - 1)]
    own, other = (np.frombuffer(content, np.uint8) for content in (levels, other_levels))
    if len(window := other[first : last + len(probe)]) < len(probe):
        return False
    shifted = talk + first + _best_position(_shape(own[probe]), window.astype(float)) - probe[0]
    inside = (shifted >= 0) & (shifted < len(other))
    needed = max(_ALIKE, 1 - len(talk) / STEPS_PER_SECOND / 40)
    return bool(inside.mean() > 0.8 and _shape(own[talk[inside]]) @ _shape(other[shifted[inside]]) > needed)


def _steps(segments: Sequence[Span], levels: bytes) -> list[np.ndarray]:
    bounds = np.rint(np.array(segments) * STEPS_PER_SECOND).astype(int).clip(0, len(levels))
    return [np.arange(start, end) for start, end in bounds]


def _shape(levels: np.ndarray) -> np.ndarray:
    """The rise and fall of some levels, as a unit vector."""
    peak = np.partition(levels, loud := len(levels) * 19 // 20)[loud]
    shape = np.maximum(levels.astype(float), float(peak) - _RANGE)
    shape -= shape.mean()
    return np.asarray(shape / (np.linalg.norm(shape) + 1e-9))


def _best_position(shape: np.ndarray, levels: np.ndarray) -> int:
    """Where in `levels` the shape correlates best."""
    width = len(shape)
    sums, squares = (np.r_[0, np.cumsum(values)] for values in (levels, levels**2))
    spread = (squares[width:] - squares[:-width]) - (sums[width:] - sums[:-width]) ** 2 / width
    return int(np.argmax(np.correlate(levels, shape) / np.sqrt(np.maximum(spread, 1.0))))
