import os
from contextlib import closing

import pytest

from voxseek.errors import TooLarge
from voxseek.store.audio import AudioStore


def files(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def test_an_upload_past_the_limit_leaves_nothing(tmp_path):
    with pytest.raises(TooLarge), closing(AudioStore(tmp_path).receive(10)) as upload:
        upload.write(b"123456")
        upload.write(b"123456")
    assert files(tmp_path) == []


@pytest.mark.parametrize("committed", [True, False])
def test_an_upload_whose_commit_is_in_doubt_follows_the_database(tmp_path, committed):
    store = AudioStore(tmp_path)
    with pytest.raises(ConnectionError), closing(store.receive(10)) as upload, upload.keep():
        raise ConnectionError
    store.sweep(lambda name: False)
    assert upload.path.exists(), "A young upload may still be on its way."
    os.utime(upload.path, (0, 0))
    store.sweep(lambda name: committed)
    assert files(tmp_path) == ([upload.path.name] if committed else [])
