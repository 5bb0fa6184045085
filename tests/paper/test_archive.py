import pytest

from tests.paper.tiny import tiny_model_bytes, voice_bytes
from voxseek import Archive
from voxseek.errors import InvalidInput
from voxseek.scoring import ranking

SPEAKERS = range(6)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    (folder / "paper.npz").write_bytes(tiny_model_bytes())
    with Archive(folder / "data", model=folder / "paper.npz") as opened:
        for speaker in SPEAKERS:
            opened.add(voice_bytes(speaker, seed=1, seconds=20), name=f"speaker-{speaker}")
        yield opened


def search(archive, speaker, method):
    return archive.search(voice_bytes(speaker, seed=2, seconds=20), method=method, limit=3)


@pytest.mark.parametrize(("method", "right"), [("ace", 6), ("events", 4), ("fused", 6)])
def test_an_archive_answers_each_method(archive, method, right):
    firsts = [search(archive, speaker, method).hits[0].name for speaker in SPEAKERS]
    assert sum(name == f"speaker-{speaker}" for speaker, name in enumerate(firsts)) >= right


def test_the_methods_differ(archive):
    assert len({search(archive, 0, method).hits[1].score for method in ("ace", "events", "fused")}) == 3
    with pytest.raises(InvalidInput):
        search(archive, 0, "other")


@pytest.mark.parametrize("method", ["ace", "events", "fused"])
def test_the_first_phase_passes_on_the_speaker(archive, method, monkeypatch):
    monkeypatch.setattr(ranking, "survivor_count", lambda voices, wanted: 3)
    found = search(archive, 1, method)
    assert (found.rescored, found.hits[0].name) == (3, "speaker-1")


def test_an_enrolled_speaker_is_found_and_named(archive):
    archive.enrol("host", voice_bytes(2, seed=3, seconds=20))
    assert archive.search(speaker="host", method="fused").hits[0].name == "speaker-2"
    assert archive.identify(voice_bytes(2, seed=4, seconds=20)).voices[0].speaker == "host"
