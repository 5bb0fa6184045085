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
_ALIKE = 0.88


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


def same_audio(segments: Sequence[Span], levels: bytes, other_levels: bytes) -> bool:
    """Whether the loudness of these segments recurs, syllable for syllable, in the other recording."""
    spans = [
        np.arange(round(start * STEPS_PER_SECOND), round(end * STEPS_PER_SECOND)) for start, end in segments
    ]
    spans = [span[span < len(levels)] for span in spans]
    longest, talk = max(spans, key=len), np.concatenate(spans)
    # The ends are left out, as a rebroadcast may be cut a little differently.
    probe = longest[len(longest) // 8 : len(longest) - len(longest) // 8][:_PROBE_STEPS]
    if not STEPS_PER_SECOND <= len(probe) <= len(other_levels):
        return False
    own, other = (np.frombuffer(content, np.uint8).astype(float) for content in (levels, other_levels))
    shifted = talk + _best_position(_shape(own[probe]), other) - probe[0]
    inside = (shifted >= 0) & (shifted < len(other))
    return bool(inside.mean() > 0.8 and _shape(own[talk[inside]]) @ _shape(other[shifted[inside]]) > _ALIKE)


def _shape(levels: np.ndarray) -> np.ndarray:
    """The rise and fall of some levels, as a unit vector."""
    shape = np.maximum(levels, np.quantile(levels, 0.95) - _RANGE)
    shape -= shape.mean()
    return np.asarray(shape / (np.linalg.norm(shape) + 1e-9))


def _best_position(shape: np.ndarray, levels: np.ndarray) -> int:
    """Where in `levels` the shape correlates best."""
    width = len(shape)
    sums, squares = (np.r_[0, np.cumsum(values)] for values in (levels, levels**2))
    spread = (squares[width:] - squares[:-width]) - (sums[width:] - sums[:-width]) ** 2 / width
    return int(np.argmax(np.correlate(levels, shape) / np.sqrt(np.maximum(spread, 1.0))))
