import os
import sys
from pathlib import Path
from struct import pack

import pytest

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, pipes or signals")
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs file names of any bytes")


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def tagged(wav, date):
    """The same sound, with a date in its tags."""
    text = date.encode() + bytes(2 - len(date) % 2)
    chunk = b"LIST" + pack("<I", len(text) + 12) + b"INFOICRD" + pack("<I", len(text)) + text
    return b"RIFF" + pack("<I", len(wav) + len(chunk) - 8) + wav[8:36] + chunk + wav[36:]


def touch(path):
    changed = path.stat().st_mtime + 100
    os.utime(path, (changed, changed))


def listed(archive, folder):
    """The recordings by their path below `folder`."""
    found = [one for one in archive.recordings(limit=1000).recordings if one.path]
    by_path = {Path(os.path.relpath(one.path, folder)).as_posix(): one for one in found}
    assert len(by_path) == len(found), "Two recordings share a path."
    return by_path


def counts(report):
    outcomes = ("new", "changed", "moved", "copies", "unchanged")
    return {name: count for name in outcomes if (count := getattr(report, name))}


def reasons(notices):
    return {Path(notice.path).name: notice.reason for notice in notices}
