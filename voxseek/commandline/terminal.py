"""Users' text on a terminal."""

import logging
import re

# Control characters, line and paragraph separators, bidirectional overrides and undecodable bytes.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escaped(text: object, *, keep: str = "") -> str:
    """Spell out, as JSON does, what a terminal would obey. So it leaves JSON's meaning unchanged."""
    return _UNSAFE.sub(lambda found: found[0] if found[0] in keep else f"\\u{ord(found[0]):04x}", str(text))


class EscapingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return escaped(super().format(record), keep="\n")
