"""Archives and speaker models of every released format must open. Never regenerate the files in formats/.

1.zip holds synthetic speakers 0 to 2, indexed with a tiny model of its own and a tiny network.
"""

from pathlib import Path

from tests.clips import clip
from voxseek import Archive

FORMATS = Path(__file__).parent / "formats"


def test_an_archive_of_format_1_opens_whole(tmp_path, database):
    with Archive(tmp_path / "data", database=database) as archive:
        archive.restore(FORMATS / "1.zip")
        status, recording, host = archive.status(), archive.recording("2-1"), archive.speaker("host")
        assert (status.voices, status.neural.voices, status.queue.indexing) == (6, 6, 1)
        assert (recording.name, recording.metadata, recording.recorded_at.year) == (
            "programme 2-1",
            {"take": "1"},
            2021,
        )
        assert len(archive.excerpt("2-1", start=1, end=2)) == 44 + 32000
        assert [one.name for one in host.samples + host.rejections] == [
            "sample.mp3",
            "programme 0-0",
            "programme 1-0",
        ]
        assert [alert.recording_id for alert in archive.feed().alerts] == ["0-0", "0-1", "1-1", "2-0", "2-1"]
        assert [key.name for key in archive.api_keys()] == ["desk"]
        assert archive.search(speaker="host", metadata={"take": "1"}).searched == 3

        def assert_finds_the_host(**query):
            assert {hit.recording_id for hit in archive.search(**query, limit=2).hits} == {"0-0", "0-1"}

        assert_finds_the_host(audio=FORMATS / "1.voxseek")
        for _ in ("on its own model", "on the packaged one"):
            archive.work()
            assert_finds_the_host(audio=clip(0, 3))
            assert_finds_the_host(speaker="host")
            archive.reindex()
        assert [model.voices for model in archive.status().models] == [8]
