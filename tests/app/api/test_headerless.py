"""The extension of a telephone file with no header counts at every door."""

import io
import json

import numpy as np
import pytest
from pytest import approx

from tests.audio.formats import sound_file
from tests.clips import clip
from tests.processes import run
from voxseek import Archive
from voxseek.audio.excerpt import excerpt_wav
from voxseek.audio.synthetic import utterance
from voxseek.errors import UnreadableAudio


def call(take):
    return sound_file(utterance(11, 10, seed=take), "RAW", "ULAW", 8000)


@pytest.fixture
def paths(tmp_path):
    found = [tmp_path / f"call-{take}.ULAW" for take in range(2)]
    for take, path in enumerate(found):
        path.write_bytes(call(take))
    return found


@pytest.fixture(params=["archive", "client"])
def door(request, tmp_path):
    if request.param == "client":
        yield request.getfixturevalue("server").client
    else:
        with Archive(tmp_path / "data") as archive:
            yield archive


def test_in_python(door, paths):
    named = door.add(paths[0], name="A call")
    unnamed = door.add(io.BytesIO(call(2)), name="third.ul")
    assert (named.seconds, unnamed.seconds) == (10, 10)
    with paths[1].open("rb") as file:
        assert door.search(file).hits[0].recording_id in (named.id, unnamed.id)
    assert door.compare(*paths).match
    assert door.enrol("caller", paths[1], title="Her call").speaker.name == "caller"
    assert len(door.identify(paths[0]).voices) == 1
    with pytest.raises(UnreadableAudio):
        door.add(call(3))
    door.forget("caller")
    for recording in (named, unnamed):
        door.erase(recording.id)


@pytest.mark.parametrize("route", ["recordings", "search", "identify", "speakers/on the line/samples"])
def test_over_http(server, route):
    server.client.add(clip(1))
    url = f"/v1/{route}"
    assert server.http.post(url, content=call(4)).json()["code"] == "unreadable_audio"
    assert server.http.post(url, content=call(4), params={"name": "call.ulaw"}).is_success
    assert server.http.post(url, files={"file": ("call.ulaw", call(5))}).is_success
    assert server.http.post(url, content=clip(11), params={"name": "has a header.ulaw"}).is_success


def test_clips_too_large_for_memory_are_compared(server):
    padded = sound_file(np.r_[utterance(11, 10), np.zeros(60 * 16_000)], "RAW", "PCM_16")
    reply = server.http.post(
        "/v1/compare", files={"first": ("a.sln16", padded), "second": ("b.sln16", padded)}
    )
    assert reply.json()["speech_seconds"] == [approx(9, abs=2)] * 2


def test_an_upload_is_still_read_after_a_rename_and_a_restore(paths, tmp_path):
    with Archive(tmp_path / "first") as first, Archive(tmp_path / "second") as second:
        queued = first.add(paths[0], wait=False)
        first.update(queued.id, name="renamed.sln")
        first.backup(tmp_path / "backup.zip")
        second.restore(tmp_path / "backup.zip")
        second.work()
        assert second.recording(queued.id).seconds == 10
        assert second.excerpt(queued.id, start=2, end=4) == b"".join(excerpt_wav(paths[0], start=2, end=4))


def test_on_the_command_line(paths):
    assert json.loads(run("compare", *paths, "--json").stdout)["match"]
