import pytest

from tests.clips import clip
from tests.services.conftest import names, voice_of
from tests.tiny_network import write_network
from voxseek import Archive
from voxseek.errors import Unavailable


def reopened(archive, neural):
    return Archive(archive.settings.data, database=archive.settings.database, neural=str(neural))


def test_turning_the_network_on_fills_in_the_archive(filled, tmp_path):
    filled.enrol("host", clip(1, 8))
    with reopened(filled, write_network(tmp_path / "tiny.onnx")) as hearing:
        hearing.add(clip(2, 4), name="2-4")
        status = hearing.status()
        assert (status.engines, status.neural.voices, status.queue.neural) == (["ace", "neural"], 1, 16)
        assert set(names(hearing.search(clip(1, 9)))[:3]) == {"1-0", "1-1", "1-2"}, (
            "Unheard voices rank fairly."
        )
        assert hearing.work() == 16
        assert (hearing.status().neural.voices, hearing.status().queue.neural) == (17, 0)
        for query in ({"audio": clip(1, 9)}, {"speaker": "host"}, {"audio": hearing.speaker_model("host")}):
            result = hearing.search(**query)
            assert (result.engines, set(names(result)[:3])) == (["ace", "neural"], {"1-0", "1-1", "1-2"})
    assert filled.search(voice=voice_of(filled, "1-0")).engines == ["ace"]


def test_prints_of_different_networks_are_never_compared(filled, tmp_path):
    other = write_network(tmp_path / "other.onnx", seed=1, dimension=48)
    with reopened(filled, write_network(tmp_path / "tiny.onnx")) as old, reopened(filled, other) as new:
        old.work()
        saved = old.voice_model(voice_of(old, "1-0"))
        assert new.search(clip(1, 9)).engines == ["ace"]
        assert new.work() == 15
        assert new.search(clip(1, 9)).engines == ["ace", "neural"]
        assert old.search(clip(1, 9)).engines == new.search(saved).engines == ["ace"]
        assert old.work() == 0


def test_auto_keeps_the_network_that_the_archive_has(archive, tmp_path):
    network = write_network(tmp_path / "tiny.onnx")
    with reopened(archive, network) as named:
        named.add(clip(0))
    with reopened(archive, "auto") as auto:
        auto.add(clip(1))
        assert auto.status().neural.voices == 2
    network.unlink()
    with reopened(archive, "auto") as auto:
        assert auto.add(clip(2)).status == "ready"
        assert auto.status().neural.state.startswith("unavailable")
    with reopened(archive, network) as named, pytest.raises(Unavailable, match=r"tiny\.onnx"):
        named.search(clip(0))
