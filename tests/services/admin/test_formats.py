"""Whatever users stored with a release must open whole. Never regenerate the files in formats/.

1.tar.xz was written by release 0.1.0 (commit 37151d2), from synthetic speakers, with a shrunken model that
has every kind of that release's packaged one:

    data/          the data folder: uploads "SPEAKER-TAKE" of speakers 0 to 2, with 2-1 still queued
    backup.zip     its backup
    library/       files in place: talk.opus (speakers 3 and 4), erased.opus, broken.opus, and once gone.opus
    host.voxseek   a speaker model of speaker 0
    network.onnx   the network of the neural prints
    keys.txt       the secrets of the keys "desk" and "lost", which was revoked
"""

import os
import sqlite3
import tarfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from tests.clips import clip
from voxseek import Archive

FORMATS = Path(__file__).parent / "formats"
WRITTEN_IN = b"/tmp/voxseek-0.1.0"
TALK, GONE = "bb6a38201364c355c1f8", "036e59effe5a6ceac5a6"


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(FORMATS / "1.tar.xz") as bundle:
        bundle.extractall(tmp_path / "stored", filter="data")
    return tmp_path / "stored"


def opened(stored, data, **settings):
    return Archive(data, neural=str(stored / "network.onnx"), **settings)


def assert_whole(archive, stored):
    status, recording, host = archive.status(), archive.recording("0-1"), archive.speaker("host")
    assert (status.voices, status.neural.voices, status.queue.indexing) == (8, 9, 1)
    assert (recording.name, recording.metadata) == ("programme 0-1", {"take": "1"})
    assert recording.recorded_at.year == 2021
    assert len(archive.excerpt("0-1", start=1, end=2)) == 44 + 32000
    assert max(archive.waveform("0-1").peaks) > 0

    talk = archive.recording(TALK)
    assert (talk.metadata, talk.recorded_at.year, talk.offline) == ({"show": "talk"}, 2019, False)
    assert [voice.speaker for voice in talk.voices] == ["guest", None]
    assert archive.recording(GONE).offline
    every = archive.recordings().recordings
    assert sum(status.recordings.values()) == len(every)
    assert [one.id for one in archive.recordings(name="PROGRAMME 0-1").recordings] == ["0-1"]
    assert archive.recordings(after="1990-01-01").undated == sum(one.recorded_at is None for one in every)
    takes = Counter(one.metadata["take"] for one in every if "take" in one.metadata)
    assert {one.text: one.recordings for one in archive.metadata_in_use("take").suggestions} == takes
    assert TALK in [one.id for one in archive.recordings(contains={"show": "AL"}).recordings]

    assert [one.name for one in host.samples] == ["sample.wav", "programme 0-0"]
    assert [one.name for one in host.rejections] == ["programme 1-0"]
    assert len(archive.sample_audio("host", host.samples[0].id)) > 100_000
    assert (host.watch, archive.speaker("jingle").ignored) == (10, True)
    assert [(alert.speaker, alert.recording_id) for alert in archive.feed().alerts] == [("host", "0-1")]
    assert [key.name for key in archive.api_keys()] == ["desk", "lost"]
    assert ("revoke key", "lost") in [(entry.action, entry.subject) for entry in archive.audit().entries]
    assert archive.search(speaker="host", metadata={"take": "1"}).searched == 2

    assert_finds_the_host(archive, audio=stored / "host.voxseek")
    assert_finds_the_host(archive, speaker="host")


def assert_finds_the_host(archive, **query):
    assert {hit.recording_id for hit in archive.search(**query, limit=2).hits} == {"0-0", "0-1"}


def who_holds_the_keys(archive, stored):
    return [archive.services.access.authenticate(key) for key in (stored / "keys.txt").read_text().split()]


def test_a_data_folder_of_format_1_opens_whole_and_moves_to_the_packaged_model(stored):
    with opened(stored, stored / "data") as archive:
        assert_whole(archive, stored)
        assert who_holds_the_keys(archive, stored) == [("desk", "search"), None]
        archive.work()
        assert archive.recording("0-1").voices[0].suggested == "host"
        assert_finds_the_host(archive, audio=clip(0, 3))
        archive.reindex()
        archive.work()
        assert [model.voices for model in archive.status().models] == [7, 3]  # The files are out of reach.
        assert_finds_the_host(archive, audio=clip(0, 3))
        assert_finds_the_host(archive, speaker="host")


def test_a_backup_of_format_1_restores_whole(stored, tmp_path, database):
    with opened(stored, tmp_path / "data", database=database) as archive:
        archive.restore(stored / "backup.zip")
        assert_whole(archive, stored)


@pytest.mark.parametrize("moved", [False, True])
def test_files_that_format_1_indexed_are_known_again_and_erased_ones_stay_out(stored, moved):
    if not moved:
        with closing(sqlite3.connect(stored / "data" / "voxseek.db")) as database, database:
            for key, path in database.execute(
                "SELECT key, path FROM recordings WHERE path NOT NULL"
            ).fetchall():
                here = path.replace(WRITTEN_IN, os.fsencode(stored))
                database.execute("UPDATE recordings SET path = ? WHERE key = ?", (here, key))
    with opened(stored, stored / "data") as archive:
        assert archive.index(stored / "library").new == 0
        talk = archive.recording(TALK)
        assert (talk.path, talk.offline) == (str(stored / "library" / "talk.opus"), False)
        assert [voice.speaker for voice in talk.voices] == ["guest", None]
        assert len(archive.recordings().recordings) == 8
