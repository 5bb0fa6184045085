"""Which channels of a recording carry sound of their own.

Two channels hold the same sound where their short spectra have the same shape, which gain, polarity, a
small delay and a codec leave alone. That sound stays on the earlier channel, unless the later one has it
much louder: so a stereo programme keeps to one channel, and each side of a call to its own.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from voxseek.audio.spectra import WINDOW as _FRAME
from voxseek.audio.spectra import bin_powers
from voxseek.common.arrays import Doubles, Floats, Mask

_WINDOW = np.hanning(_FRAME).astype(np.float32) ** 0.5
_BINS = (5, 117)  # 150 to 3,650 Hz, which every channel has
_REACH = 5  # frames on each side over which evidence is averaged
_LONGEST_ECHO = _WORD = 14  # frames
_ALIKE, _UNLIKE = 0.45, 0.25  # correlations of spectra
_ACTIVE = 2.5  # times the power of the noise floor
_OWN_FRAMES = 8  # the shortest sound that counts as a channel's own
_OWN_SHARE = 0.3  # of its power; two microphones far apart in one room reach 0.2
PANNED_DECIBELS = 9.0  # a greater difference between channels is bleed
_DECIBELS = np.arange(-40, 41)
_DITHER = 1e-5  # of the loudest peak: what a codec leaves in a silent channel
_TINY = 1e-20


def distinct_channels(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """Yield [channels, n] blocks of the same shapes, with copies and bleed zeroed."""
    pairs: defaultdict[tuple[int, int], _Pair] = defaultdict(_Pair)
    kept = np.ones((1, 1), dtype=np.bool_)
    for block in blocks:
        if len(block) == 1:
            yield block
            continue
        frames = block.shape[1] // _FRAME
        if frames > 2 * _LONGEST_ECHO:
            kept = _kept_frames(block[:, : frames * _FRAME], pairs)
        else:  # Too short to judge: go on as before.
            kept = np.broadcast_to(kept[:, -1:], (len(block), 1))
        yield _gated(block, kept)


def downmixed(blocks: Iterable[Floats]) -> Iterator[Floats]:
    for block in distinct_channels(blocks):
        yield block[0] if len(block) == 1 else block.sum(axis=0)


class _Spectra:
    def __init__(self, samples: Floats) -> None:
        peak = float(max(samples.max(), -samples.min(), _TINY))
        sizes = np.sqrt(bin_powers(samples.reshape(-1, _FRAME), _WINDOW / peak, *_BINS)) + 1e-9
        power = np.einsum("tb,tb->t", sizes, sizes)
        self.bins = sizes**2
        self.peak = peak
        self.power = power.astype(np.float64) * peak**2
        self.active = power > _ACTIVE * max(np.quantile(power, 0.05), 1e-7 * power.max())
        shapes = sizes / np.sqrt(power)[:, None]
        shapes /= shapes.mean(axis=0)  # takes off the colour of the microphone
        shapes -= shapes.mean(axis=1, keepdims=True)
        self.shapes = shapes / np.sqrt(np.einsum("tb,tb->t", shapes, shapes) + _TINY)[:, None]


@dataclass
class _Pair:
    """What earlier blocks showed of two channels."""

    balances: Doubles = field(default_factory=lambda: np.zeros(len(_DECIBELS)))
    was_kept: tuple[bool, bool] = (True, False)

    def judge(self, first: _Spectra, second: _Spectra, free: Mask) -> tuple[Mask, Mask]:
        """The frames that each channel keeps. Only `free` frames, which both still have, can be lost."""
        likeness = _likeness(first, second, 0) * ~_at_once(first, second)
        balance = 10 * np.log10(_averaged(second.power, 2) / _averaged(first.power, 2))
        alike = likeness > _ALIKE
        shared = balance[alike & first.active & second.active]
        self.balances += np.bincount(np.rint(shared).clip(-40, 40).astype(np.int64) + 40, minlength=81)
        second_leads = balance > self._margin()

        lost_first, lost_second = alike & second_leads, alike & ~second_leads
        # Stereo music hides the likeness of a voice's weaker sounds, so their neighbours speak for them.
        centred = lost_second & (balance > -PANNED_DECIBELS)
        lost_second |= (_averaged(centred, _WORD) > 0.25) & ~second_leads
        if (first.active & ~alike).mean() > 0.1 and (second.active & ~alike).mean() > 0.02:
            lost_second |= _echoed(first, second)[0]
        if (second.active & ~alike).mean() > 0.1 and (first.active & ~alike).mean() > 0.02:
            echo, lag = _echoed(second, first)
            # A repeat that is about as loud is a delayed feed, and its sound stays on the earlier channel.
            if first.power[echo].sum() > second.power[np.roll(echo, -lag)].sum() / 4:
                lost_first, lost_second = lost_first & ~echo, lost_second | echo | np.roll(echo, -lag)
            else:
                lost_first |= echo & ~lost_second
        unlike = likeness < _UNLIKE
        own_first = first.active & (unlike | ~second_leads)
        own_second = second.active & (unlike | second_leads)

        kept_first = _own_runs(~lost_first, own_first, self.was_kept[0])
        kept_second = _own_runs(~lost_second, own_second, self.was_kept[1])
        kept_first |= ~kept_second & (lost_second | ~kept_second.any())
        self.was_kept = (bool(kept_first[-1]), bool(kept_second[-1]))
        return kept_first | ~free, kept_second | ~free

    def _margin(self) -> float:
        """How much louder the later channel must be: a balance at which nobody sits, so nobody is split."""
        if not self.balances.any():
            return PANNED_DECIBELS
        shares = self.balances / self.balances.sum()
        # Where the earlier channel leads by far, it is a microphone of its own and gains may differ.
        lead = -_DECIBELS[np.searchsorted(shares.cumsum(), 0.1)]
        wanted = np.clip(2 * PANNED_DECIBELS - lead, 3, PANNED_DECIBELS)
        crowding = np.convolve(shares, np.hanning(7), "same")
        cost = crowding + 0.01 * np.abs(_DECIBELS - wanted) + (np.abs(_DECIBELS - 8) > 6)
        return float(_DECIBELS[cost.argmin()])


def _kept_frames(block: Floats, pairs: defaultdict[tuple[int, int], _Pair]) -> Mask:
    kept = np.zeros((len(block), block.shape[1] // _FRAME), dtype=np.bool_)
    live: list[int] = []
    peaks = np.maximum(block.max(axis=1), -block.min(axis=1))
    for channel, row in enumerate(block):
        if peaks[channel] > _DITHER * peaks.max() and not any(
            np.array_equal(row, block[earlier]) for earlier in live
        ):
            live.append(channel)
    kept[live] = True
    spectra = {channel: _Spectra(block[channel]) for channel in live} if len(live) > 1 else {}
    for first, second in combinations(live, 2):
        if (free := kept[first] & kept[second]).any():
            kept[[first, second]] &= pairs[first, second].judge(spectra[first], spectra[second], free)
    return kept


def _averaged(values: Floats | Doubles | Mask, reach: int = _REACH) -> Doubles:
    return np.convolve(values, np.full(2 * reach + 1, 1 / (2 * reach + 1)), "same")


def _likeness(source: _Spectra, copy: _Spectra, lag: int) -> Doubles:
    """How closely `copy` repeats `source` `lag` frames later, around each frame of `copy`."""
    count = len(source.shapes) - lag
    products = np.einsum("tb,tb->t", source.shapes[:count], copy.shapes[lag:])
    weights = (source.active[:count] & copy.active[lag:]) + 0.1
    return np.pad(_averaged(products * weights) / _averaged(weights), (lag, 0), "edge")


def _at_once(first: _Spectra, second: _Spectra) -> Mask:
    """Where two people talk together. Bleed makes the channels alike, but each leads in bins of its own."""
    ratios = second.bins / first.bins * np.float32(np.clip(second.peak / first.peak, 1e-6, 1e6) ** 2)
    lead = 10 ** (PANNED_DECIBELS / 10)
    shares = [
        _averaged((side.bins * leading).sum(axis=1) / side.bins.sum(axis=1))
        for side, leading in ((first, ratios < 1 / lead), (second, ratios > lead))
    ]
    return np.minimum(*shares) > _OWN_SHARE


def _echoed(source: _Spectra, copy: _Spectra) -> tuple[Mask, int]:
    """Where `copy` repeats `source`, and how much later: the echo of a telephone line, or a delayed feed."""
    totals = [np.vdot(source.shapes[:-lag], copy.shapes[lag:]) for lag in range(1, _LONGEST_ECHO + 1)]
    lag = 1 + int(np.argmax(totals))
    not_louder = _averaged(copy.power, 2) < 4 * np.pad(_averaged(source.power, 2)[:-lag], (lag, 0), "edge")
    echoed: Mask = (_likeness(source, copy, lag) > _ALIKE) & not_louder
    return echoed if echoed.sum() > 4 * _OWN_FRAMES else np.zeros_like(echoed), lag


def _own_runs(allowed: Mask, own: Mask, carried_over: bool) -> Mask:
    """The runs of allowed frames that hold sound of the channel's own, or go on from the last block."""
    runs = np.cumsum(~allowed)
    lasting = _averaged(own & allowed, _OWN_FRAMES // 2) > 0.8
    proven = np.bincount(runs, weights=lasting) > 0
    proven[0] |= carried_over and not allowed.all()
    return allowed & proven[runs]


def _gated(block: Floats, kept: Mask) -> Floats:
    result = np.zeros_like(block)
    for target, row, frames in zip(result, block, kept, strict=True):
        edges = np.flatnonzero(np.diff(frames, prepend=False, append=False)).reshape(-1, 2)
        for first, last in edges:
            run = slice(first * _FRAME, None if last == len(frames) else last * _FRAME)
            target[run] = row[run]
    return result
