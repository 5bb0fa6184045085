"""A file that is written while it is read."""

import re
import unicodedata
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

_CHUNK = 2**16
_STEM_BYTES = 80  # Two and a time must fit the 255 bytes of a file name.
_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\w", re.IGNORECASE)  # No file has these names on Windows.

# The extension and media type of each format.
FILE_TYPES = {
    "json": ("json", "application/json"),
    "csv": ("csv", "text/csv"),
    "rttm": ("rttm", "text/plain"),
    "audacity": ("txt", "text/plain"),
    "srt": ("srt", "application/x-subrip"),
    "vtt": ("vtt", "text/vtt"),
    "eaf": ("eaf", "application/xml"),
    "edl": ("edl", "text/plain"),
    "zip": ("zip", "application/zip"),
}


@dataclass(frozen=True)
class Export:
    """Take it once: with `save`, with `read`, or piece by piece from `chunks`."""

    filename: str
    media_type: str
    chunks: Generator[bytes, None, None]

    @classmethod
    def of(cls, name: str, format: str, pieces: Iterable[str | bytes]) -> "Export":
        extension, media_type = FILE_TYPES[format]
        return cls(f"{file_stem(name)}.{extension}", media_type, _in_chunks(pieces))

    def read(self) -> bytes:
        return b"".join(self.chunks)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a new file. If that fails, no part of it stays."""
        file = Path(path).open("xb")  # noqa: SIM115
        try:
            with file, closing(self.chunks):
                file.writelines(self.chunks)
        except BaseException:
            Path(path).unlink()
            raise


def file_stem(text: str) -> str:
    """Only letters, digits and plain punctuation reach a file system."""
    letters = unicodedata.normalize("NFC", text)
    plain = "".join(c if unicodedata.category(c)[0] in "LMN" or c in "_()-" else " " for c in letters)
    stem = " ".join(plain.split()).lstrip("- ").encode()[:_STEM_BYTES].decode(errors="ignore").strip()
    return f"{stem}_" if _DEVICES.fullmatch(stem) else stem or "voxseek"


def _in_chunks(pieces: Iterable[str | bytes]) -> Generator[bytes, None, None]:
    chunk = bytearray()
    for piece in pieces:
        chunk += piece.encode() if isinstance(piece, str) else piece
        if len(chunk) >= _CHUNK:
            yield bytes(chunk)
            chunk.clear()
    if chunk:
        yield bytes(chunk)
