"""Tokens for full-text search: case and accent folding, and unigrams where a script has no spaces.

Stored transcripts hold these tokens, so a change here needs a migration.
"""

import re
import unicodedata
from functools import lru_cache

_LONGEST_TOKEN = 100
_UNSPACED_SCRIPTS = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")
# Latin, Greek and Cyrillic accents, and Hebrew and Arabic points. The marks of other scripts are letters.
_ACCENTS = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670\ufe00-\ufe0f]"
)
# Unicode does not take these apart.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe", "\u02bc": " "}
)


def tokens(text: str) -> list[str]:
    """Each holds only letters, digits and marks."""
    folded = "".join(map(_folded, unicodedata.normalize("NFKC", text).casefold()))
    return [token[:_LONGEST_TOKEN] for token in folded.split()]


@lru_cache(2**15)
def is_unspaced(character: str) -> bool:
    """Whether it is of a script that puts no spaces between words."""
    return unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS)


def joined(left: str, right: str) -> str:
    """`right` with the space, if any, that it needs after `left`."""
    return right if is_unspaced(left[-1:] or " ") and is_unspaced(right[:1] or " ") else f" {right}"


@lru_cache(2**15)
def _folded(character: str) -> str:
    category = unicodedata.category(character)
    if category[0] not in "LMN":
        return "" if category == "Cf" else " "
    # Korean has spaces, but joins particles to its words.
    if is_unspaced(character) or unicodedata.name(character, "").startswith("HANGUL"):
        return f" {character} "
    return _ACCENTS.sub("", unicodedata.normalize("NFD", character)).translate(_PLAIN)
