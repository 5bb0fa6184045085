"""Telephone audio with no header, whose format only the file's extension states.

It is given a WAV header as it comes in, so that nothing later depends on its name.
"""

import re
import struct
from pathlib import PurePath

from voxseek.audio.formats.signatures import SIGNATURE

HEAD_BYTES = 4096

# By extension, as Asterisk, FreeSWITCH and SoX write them: WAV's format tag, the rate and the bits a sample.
_FORMATS = {
    **dict.fromkeys((".ulaw", ".ul", ".ulw", ".mulaw", ".pcmu", ".g711u"), (7, 8000, 8)),
    **dict.fromkeys((".alaw", ".al", ".alw", ".pcma", ".g711a"), (6, 8000, 8)),
    **dict.fromkeys((".sln", ".slin", ".sln8"), (1, 8000, 16)),
    **{f".sln{kilohertz}": (1, 1000 * kilohertz, 16) for kilohertz in (12, 16, 24, 32, 48, 96, 192)},
    ".sln44": (1, 44_100, 16),
    ".vox": (0x10, 8000, 4),
    ".g722": (0x28F, 16_000, 4),
}
# An MP3 file with no tag, a model of voxels and a program.
_NAMESAKE = re.compile(rb"\xff.{12,37}(Xing|Info)\0\0\0|VOX .\0\0\0MAIN|\x7fELF", re.DOTALL)


def header_for(name: str | None, head: bytes) -> bytes:
    """What to put in front of a file with this name that starts with `head`. Most files need nothing."""
    stated = _FORMATS.get(PurePath(name or "").suffix.lower())
    head = head[:HEAD_BYTES]
    if not stated or not head or SIGNATURE.match(head) or _NAMESAKE.match(head) or _is_text(head):
        return b""
    tag, rate, bits = stated
    layout = struct.pack("<HHIIHH", tag, 1, rate, rate * bits // 8, max(1, bits // 8), bits)
    unknown = 2**32 - 1
    return struct.pack("<4sI8sI16s4sI", b"RIFF", unknown, b"WAVEfmt ", 16, layout, b"data", unknown)


def with_header(name: str | None, content: bytes) -> bytes:
    """A file, or its first chunk, that can be read without its name."""
    header = header_for(name, content)
    return header + content if header else content


def _is_text(head: bytes) -> bool:
    """Lines in UTF-8 or, with its mark, UTF-16. A stretch of A-law or mu-law can lack control bytes too."""
    wide = head.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = head.decode("utf-16" if wide else "utf-8", "replace")[:-1]
    return "\n" in text and not re.search("[\0-\x08\ufffd]", text) and (not wide or b"\0" in head)
