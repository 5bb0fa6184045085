"""Users' text on a terminal, or in a format that gives a line to each entry."""

import re

# Control characters, line and paragraph separators, bidirectional overrides, undecodable bytes,
# and the two non-characters that XML forbids.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def escaped(text: object, *, keep: str = "") -> str:
    """Spell out, as JSON does, what a terminal would obey. So it leaves JSON's meaning unchanged."""
    return _UNSAFE.sub(lambda found: found[0] if found[0] in keep else f"\\u{ord(found[0]):04x}", str(text))


def one_line(text: str) -> str:
    return escaped(" ".join(text.split()))
