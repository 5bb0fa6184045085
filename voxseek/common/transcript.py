"""A transcript as words in time, and their assignment to turns by the nearest segment."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from voxseek.common.spans import Span
from voxseek.common.tokens import joined

# Where a word is in time, and where it ends in the text and in the tokens. Archives store this layout.
WORD = np.dtype(
    [("middle", "<f4"), ("timed", "?"), ("sentence", "<i4"), ("text_end", "<i4"), ("tokens_end", "<i4")]
)

# In seconds, set by judgement and not fitted.
_CUE_SLACK = 0.75  # how far off a word's time may be, if only its cue had one
_REACH = 10.0  # Words further than this from all talk, such as a song's, are nobody's.
_CORRECTED_REACH = 1.0  # where users may have said that nobody talks


class Transcript(NamedTuple):
    text: str
    tokens: str  # each with a space before it
    words: NDArray[Any]


class AssignedWords:
    """Each word is in one turn at most. This is never stored, so it follows any change of turns."""

    def __init__(self, transcript: Transcript, voices: Sequence[Sequence[Span]], *, corrected: bool) -> None:
        self._transcript = transcript
        self._owners = _assign(transcript.words, voices, corrected)
        self._voices, self._segments = self._owners

    @cached_property
    def texts(self) -> defaultdict[int, dict[int, str]]:
        """What each voice says, by segment."""
        changes = np.flatnonzero((self._owners[:, 1:] != self._owners[:, :-1]).any(axis=0))
        lasts = np.append(changes, self._owners.shape[1] - 1)
        bounds = pairwise([0, *self._transcript.words["text_end"][lasts].tolist()])
        runs: defaultdict[tuple[int, ...], list[str]] = defaultdict(list)
        for owner, (start, end) in zip(map(tuple, self._owners.T[lasts].tolist()), bounds, strict=True):
            run, before = self._transcript.text[start:end].strip(), runs[owner]
            before.append(joined(before[-1], run) if before else run)
        said: defaultdict[int, dict[int, str]] = defaultdict(dict)
        for (voice, segment), parts in runs.items():
            said[voice][segment] = "".join(parts)
        return said

    def segments_saying(self, voice: int, phrase: Sequence[str]) -> set[int]:
        """The segments in which this one voice says all the tokens in a row."""
        wanted = f" {' '.join(phrase)} "
        starts = np.fromiter(_occurrences(f"{self._transcript.tokens} ", wanted), np.int64)
        ends = self._transcript.words["tokens_end"]
        firsts, lasts = (
            np.searchsorted(ends, starts, "right"),
            np.searchsorted(ends, starts + len(wanted) - 1),
        )
        others = np.append(0, np.cumsum(self._voices != voice))
        whole = others[lasts + 1] == others[firsts]
        begun = np.bincount(firsts[whole], minlength=len(others))
        ended = np.bincount(lasts[whole] + 1, minlength=len(others))
        return set(self._segments[np.cumsum(begun - ended)[:-1] > 0].tolist())


def _occurrences(text: str, wanted: str) -> Iterator[int]:
    at = -1
    while (at := text.find(wanted, at + 1)) >= 0:
        yield at


def _assign(words: NDArray[Any], voices: Sequence[Sequence[Span]], corrected: bool) -> NDArray[np.int64]:
    """For each word its voice and segment, or -1. In doubt, it stays with the rest of its sentence."""
    middles, sentences = words["middle"].astype(np.float64), words["sentence"].astype(np.intp)
    # Rows: distance, voice, segment. One is for the word's nearest voice, and one for its sentence's.
    nearest, main = (np.repeat([[np.inf], [-1], [-1]], len(words), axis=1) for _ in range(2))
    least = np.full(len(words), np.inf)
    for voice, segments in enumerate(voices):
        if not segments:
            continue
        starts, ends = np.array(segments, np.float64).T
        at = np.searchsorted((ends[:-1] + starts[1:]) / 2, middles)
        distance = np.maximum(0, np.maximum(starts[at] - middles, middles - ends[at]))
        distance += 1e-8 * (ends - starts)[at]  # Of two turns that hold a word, the shorter fits it better.
        own, total = np.stack([distance, np.full(len(at), voice), at]), np.bincount(sentences, distance)
        np.copyto(nearest, own, where=distance < nearest[0])
        np.copyto(main, own, where=total[sentences] < least)
        least = np.minimum(least, total[sentences])
    chosen = np.where(main[0] <= nearest[0] + np.where(words["timed"], 0.01, _CUE_SLACK), main, nearest)
    in_talk = np.bincount(sentences, nearest[0] < 0.01)[sentences] > 0
    reach = np.where(in_talk | (not corrected), _REACH, _CORRECTED_REACH)
    return np.where(nearest[0] <= reach, chosen[1:], -1).astype(np.int64)
