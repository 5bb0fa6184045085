"""Telling URLs from local paths."""

import re
from os import PathLike, fspath
from pathlib import Path

from voxseek.errors import InvalidInput

URL_START = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://?")  # A `Path`, or a typo, leaves one slash.


def local_path(given: str | PathLike[str]) -> Path:
    """A URL would be taken for a folder named like its scheme. It is not repeated: it may hold a password."""
    if url := URL_START.match(fspath(given)):
        raise InvalidInput(f"A path on this machine is needed here, not a URL ({url[1]}://).")
    return Path(given)
