"""From cues to words in time. Words without a time of their own share their cue's by length."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from voxseek.common import limits
from voxseek.common.tokens import is_unspaced, joined, tokens
from voxseek.common.transcript import WORD, Transcript
from voxseek.errors import InvalidInput, TooLarge
from voxseek.services.transcripts.cues import Cue, NoWords, read_cues

_MOST_WORDS = 1_000_000
_VOCABULARY_BYTES = 1_000_000  # What PostgreSQL's tsvector can hold.
_SENTENCE_END = re.compile("[.?!\u2026\u3002\uff01\uff1f\u061f\u0964][\"'\u201d\u00bb)]?$")
_SPEAKER_MARK = re.compile(" ([-\u2013\u2014]|>>)")
_BLANKS = re.compile(r"[\s\0-\x1f\x7f-\x9f]+")


class _TimedWord(NamedTuple):
    text: str  # with the space before it, if it has one
    middle: float
    timed: bool


def read_transcript(content: bytes, seconds: float | None) -> Transcript:
    """`seconds` is the recording's length, if it is known."""
    limits.refuse_above(limits.DOCUMENT_BYTES, len(content))
    cues = read_cues(content)
    # Whisper's words bring their own spaces, and those of some other programs do not.
    spaced = any(word.text.startswith(" ") for cue in cues for word in cue.words or [])
    texts, folded, rows = [""], [], []
    known: dict[str, str] = {}
    sentence = text_end = tokens_end = 0
    for cue in cues:
        for at, (text, middle, timed) in enumerate(_own_words(cue, spaced) if cue.words else _spread(cue)):
            text = text if at else joined(texts[-1], text.lstrip())
            if text not in known:
                known[text] = "".join(f" {token}" for token in tokens(text))
            sentence += bool(not at or _SENTENCE_END.search(texts[-1]) or _SPEAKER_MARK.match(text))
            text_end, tokens_end = text_end + len(text), tokens_end + len(known[text])
            texts.append(text)
            folded.append(known[text])
            rows.append((middle, timed, sentence, text_end, tokens_end))
            if len(rows) > _MOST_WORDS:
                raise TooLarge(f"A transcript takes at most {_MOST_WORDS:,} words.")
    if len("".join(set("".join(known.values()).split())).encode()) > _VOCABULARY_BYTES:
        raise TooLarge("A transcript's different words take at most 1 MB together.")
    if not rows:
        raise NoWords("The transcript holds no words.")
    if seconds is not None and cues[0].start > seconds:
        raise InvalidInput(
            f"The transcript starts at {cues[0].start:g} s, after the recording's end at {seconds:g} s."
        )
    return Transcript("".join(texts), "".join(folded), np.array(rows, WORD))


def _own_words(cue: Cue, spaced: bool) -> Iterator[_TimedWord]:
    before, time = "", cue.start
    for word in cue.words or []:
        if text := _BLANKS.sub(" ", word.text).rstrip():
            start = time if word.start is None else word.start
            time = start if word.end is None else word.end
            before = text if spaced else joined(before, text)
            yield _TimedWord(before, (start + time) / 2, word.start is not None)


def _spread(cue: Cue) -> Iterator[_TimedWord]:
    whole = ""
    for line in cue.lines:
        whole += joined(whole, _BLANKS.sub(" ", line).strip())
    whole, position = whole.rstrip(), 0
    for text in _split(whole):
        share = (position + len(text) / 2) / len(whole)
        position += len(text)
        yield _TimedWord(text, cue.start + share * (cue.end - cue.start), False)


def _split(text: str) -> Iterator[str]:
    """At spaces, and in a script without them before each letter."""
    for word in re.findall(r" ?\S+", text):
        start = 0
        for at in range(0 if word.isascii() else len(word)):
            if at > word.startswith(" ") and is_unspaced(word[at]) and unicodedata.category(word[at]) == "Lo":
                yield word[start:at]
                start = at
        yield word[start:]
