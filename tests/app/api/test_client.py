import inspect
import io
import subprocess
import sys
from datetime import date
from functools import partial
from typing import get_type_hints

import numpy as np
import pytest

from tests.clips import clip
from tests.postgres import free_port
from voxseek import Archive, Client, inputs
from voxseek.errors import InvalidInput, NotFound, TooLarge, Unavailable, UnreadableAudio

METHODS = [name for name in vars(Client) if not name.startswith("_")]


@pytest.mark.parametrize("name", METHODS)
def test_client_and_archive_are_called_alike(name):
    local, remote = (inspect.signature(getattr(door, name)) for door in (Archive, Client))
    assert [(p.name, p.kind, p.default) for p in remote.parameters.values()] == [
        (p.name, p.kind, p.default) for p in local.parameters.values()
    ]
    assert remote.return_annotation == local.return_annotation


@pytest.mark.parametrize(
    ("keywords", "model"),
    [
        (inputs.SearchOptions, inputs.Search),
        (inputs.IdentifyOptions, inputs.Identification),
        (inputs.ListingOptions, inputs.Listing),
        (inputs.RecurringOptions, inputs.Recurrence),
    ],
)
def test_typed_keywords_are_the_checked_fields(keywords, model):
    assert set(get_type_hints(keywords)) == set(model.model_fields)


def test_the_client_gets_what_the_archive_gives(server, tmp_path):
    client, name = server.client, "host ?#%& ü"
    (tmp_path / "tape.wav").write_bytes(clip(20))
    added = client.add(tmp_path / "tape.wav", recorded_at=date(2020, 1, 2), metadata={"a b": "c&d"})
    voice = added.voices[0].id
    assert (added.name, added.recorded_at.year) == ("tape.wav", 2020)
    assert client.update(added.id, recorded_at=date(2021, 1, 2), metadata={"e": "f"}).metadata == {
        "a b": "c&d",
        "e": "f",
    }
    client.enrol("draft", clip(20, 1), start=1)
    client.enrol("twin", voice=voice)
    client.update_speaker("draft", new_name=name, watch=1)
    assert len(client.merge_speakers("twin", into=name).samples) == 2
    rejected = client.reject(name, voice=client.add(clip(21)).voices[0].id)
    assert client.remove_sample(name, rejected.rejections[0].id).rejections == []
    with Archive(server.data) as archive:
        for method, arguments, options in [
            ("recording", [added.id], {}),
            ("recordings", [], {"metadata": {"a b": "c&d"}, "after": date(2021, 1, 1)}),
            ("excerpt", [added.id], {"start": 1, "end": 2}),
            ("waveform", [added.id], {"count": 10}),
            ("identify", [clip(20, 2)], {}),
            ("compare", [tmp_path / "tape.wav", clip(20, 1)], {}),
            ("recurring", [], {"min_recordings": 1}),
            ("person", [archive.recurring(min_recordings=1).people[0].id], {"max_voices": 1}),
            ("review", [], {"speaker": name}),
            ("voice_model", [voice], {}),
            ("speaker_model", [name], {}),
            ("speaker", [name], {}),
            ("speakers", [], {}),
            ("retry", [], {}),
            ("erase_matching", [], {"metadata": {"e": "f"}}),
        ]:
            assert getattr(client, method)(*arguments, **options) == getattr(archive, method)(
                *arguments, **options
            ), method
        assert client.search(speaker=name).hits == archive.search(speaker=name).hits
    assert client.confirm_matches(name).voices == 0
    assert client.feed(speaker=name).next
    assert len(client.audit(limit=1).entries) == 1
    assert "search" in [entry.action for entry in client.audit(limit=20).entries]
    client.forget(name)
    client.erase(added.id)
    assert client.status().engines == ["ace"]
    with pytest.raises(NotFound, match="no recording"):
        client.recording(added.id)


def test_a_service_that_is_not_there_is_unavailable():
    with pytest.raises(Unavailable, match="No answer"):
        Client(f"http://127.0.0.1:{free_port()}").status()


def test_open_files_are_sent_from_where_they_stand(server, tmp_path):
    client, tape = server.client, tmp_path / "tape"
    tape.write_bytes(b"label" + clip(22))
    script = "import sys; sys.stdout.buffer.write(open(sys.argv[1], 'rb').read()[5:])"
    command = [sys.executable, "-c", script, tape]
    with tape.open("rb") as file, subprocess.Popen(command, stdout=subprocess.PIPE) as piped:
        file.read(5)
        added = [client.add(audio, name="tape") for audio in (clip(22), file, piped.stdout)]
    client.erase(added[0].id)
    assert added[0] == added[1] == added[2]
    with tape.open("rb") as file, subprocess.Popen(command, stdout=subprocess.PIPE) as piped:
        file.read(5)
        assert client.compare(file, piped.stdout) == client.compare(clip(22), clip(22))


@pytest.mark.parametrize(
    "wrong", [np.zeros(16000), [0.5], io.StringIO("RIFF")], ids=lambda one: type(one).__name__
)
def test_what_is_no_audio_file_is_refused_by_both_doors(server, tmp_path, wrong):
    with Archive(tmp_path).create() as archive:
        for door in (archive, server.client):
            for action in (door.add, door.search, door.identify, partial(door.compare, clip(0))):
                with pytest.raises(InvalidInput, match=f"not {type(wrong).__name__}"):
                    action(wrong)


def test_metadata_that_a_url_cannot_carry_is_refused(server):
    for value in (None, True, [["a"]]):
        with pytest.raises(InvalidInput, match=r"metadata\.show"):
            server.client.add(clip(22), metadata={"show": value})
    with pytest.raises(TooLarge, match="update"):
        server.client.add(clip(22), metadata={"notes": "語" * 10_000})


def test_refused_uploads_are_listed_and_dismissed(server):
    client = server.client
    client.dismiss_refusals()
    for name in ("first.mp4", "second.mp4"):
        with pytest.raises(UnreadableAudio) as refusal:
            client.add(b"\0\0\0\x18ftypisom" + bytes(100), name=name)
    second, first = client.refusals().refusals
    assert (first.name, second.name, second.cause) == ("first.mp4", "second.mp4", str(refusal.value))
    client.dismiss_refusal(second.id)
    assert client.refusals().refusals == [first]
    assert (client.dismiss_refusals().refusals, client.refusals().refusals) == (1, [])
