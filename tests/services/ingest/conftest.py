import pytest

from tests.clips import clip
from tests.folders import put


@pytest.fixture
def folder(tmp_path):
    """Three speakers, in a.wav, b.wav and deep/c.wav."""
    folder = (tmp_path / "radio").resolve()
    for speaker, name in enumerate(["a.wav", "b.wav", "deep/c.wav"]):
        put(folder / name, clip(speaker, seconds=4 + speaker))
    return folder


@pytest.fixture
def local(tmp_path):
    """An archive on SQLite, for what does not depend on the database."""
    from voxseek import Archive

    with Archive(tmp_path / "data") as opened:
        yield opened
