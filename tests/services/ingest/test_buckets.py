"""Indexing a bucket in place."""

import sys
import threading

import numpy as np
import pytest

from tests.audio.formats import speech_file
from tests.buckets import KEY_ID, SECRET
from tests.clips import clip
from tests.folders import counts, put, reasons
from tests.processes import run
from tests.tiny_network import write_network
from voxseek import Archive
from voxseek.errors import AudioGone, NotFound, Unavailable
from voxseek.files import s3
from voxseek.runtime.sandbox import InProcess

SRT = b"1\n00:00:00,500 --> 00:00:02,000\n%s\n"


def by_key(archive, bucket):
    return {one.path.removeprefix(f"{bucket.url}/"): one for one in archive.recordings().recordings}


def words(archive, recording):
    return " ".join(turn.text or "" for turn in archive.turns(recording.id).turns).strip()


@pytest.fixture
def radio(bucket):
    for speaker, key in enumerate(["radio/a.wav", "radio/deep/b.wav"]):
        bucket.put(key, clip(speaker, seconds=4))
    return f"{bucket.url}/radio"


def test_a_prefix_is_followed_as_a_folder_is(archive, bucket, radio, tmp_path):
    bucket.put("radio-2/other.wav", clip(2, seconds=4))
    bucket.put("radio/a.srt", SRT % b"good morning")
    bucket.put("radio/notes.txt", b"no audio")
    bucket.put("radio/.trash/old.wav", clip(3, seconds=4))
    report = archive.index(radio)
    assert (counts(report), set(reasons(report.skipped))) == ({"new": 2}, {"notes.txt", ".trash"})
    a, b = (by_key(archive, bucket)[f"radio/{key}"] for key in ("a.wav", "deep/b.wav"))
    assert archive.search(clip(1, take=1)).hits[0].recording_id == b.id
    assert words(archive, a) == "good morning"

    bucket.proxy.reset()
    assert counts(archive.index(radio)) == {"unchanged": 2}
    assert bucket.proxy.requests == ["LIST"] * 3

    bucket.move("radio/a.wav", "radio/moved.wav")
    bucket.remove("radio/deep/b.wav")
    report = archive.index(f"{radio}/")
    assert (counts(report), report.offline) == ({"moved": 1}, [f"{radio}/deep/b.wav"])
    assert (archive.recording(a.id).name, words(archive, a)) == ("moved.wav", "")
    with pytest.raises(AudioGone):
        archive.excerpt(b.id)

    assert counts(archive.index(put(tmp_path / "b.wav", clip(1, seconds=4)))) == {"moved": 1}
    bucket.put("radio/moved.wav", clip(4, seconds=4))  # of the same size, perhaps in the same second
    assert counts(archive.index(radio)) == {"changed": 1}
    archive.erase(a.id)
    assert "erased" in reasons(archive.index(radio).skipped)["moved.wav"]
    assert "radio/moved.wav" in bucket.listed(), "What is indexed in place is never deleted."


def test_odd_keys_in_paged_listings(local, bucket):
    keys = ["a b+c.wav", "100%25 %2F.wav", "é/日本 #1?.wav", "x//y.wav", "x/y.wav", "tab\t\\&<.wav"]
    for number, key in enumerate(keys):
        bucket.put(f"in + out/{key}", clip(number, seconds=2))
    for marker in ("in + out/", "in + out/x/", "in + out/empty/"):
        bucket.put(marker, b"")
    rows = [f'"{key}",{number}' for number, key in enumerate(keys)]
    rows[0] = f"{bucket.url}/in + out/{rows[0].replace(chr(34), '')}"
    sheet = bucket.put("sheets/all.csv", "\n".join(["path,number", *rows]).encode())
    bucket.put("in + out/x//y.srt", SRT % b"two slashes")
    bucket.proxy.page_size = 2
    report = local.index(f"{bucket.url}/in + out", metadata=sheet)
    assert (counts(report), report.skipped, report.failed, report.unused_rows) == ({"new": 6}, [], [], [])
    found = by_key(local, bucket)
    for number, key in enumerate(keys):
        recording = found[f"in + out/{key}"]
        assert recording.metadata == {"number": str(number)}
        assert words(local, recording) == ("two slashes" if "//" in key else "")
        assert len(local.excerpt(recording.id, end=1)) == 32_044
    assert counts(local.index(f"{bucket.url}/in + out/x//", f"{bucket.url}/in + out/x//y.wav")) == {
        "unchanged": 1
    }
    with pytest.raises(NotFound):
        local.index(f"{bucket.url}/in")


def test_a_run_that_meets_an_outage_at_any_request_harms_nothing(local, bucket, radio):
    bucket.put("radio/a.srt", SRT % b"good morning")
    local.index(radio)
    bucket.move("radio/deep/b.wav", "radio/deep/c.wav")
    bucket.put("radio/d.wav", clip(2, seconds=4))
    bucket.proxy.page_size = 2
    for after in range(100):
        bucket.proxy.fail(("away", "SlowDown", "ExpiredToken")[after % 3], after=after)
        try:
            local.index(radio)
            break
        except Unavailable as error:
            assert "out of reach" in str(error) and KEY_ID not in str(error)
        found = local.recordings().recordings
        assert not any(one.offline or one.status == "failed" for one in found)
        assert words(local, by_key(local, bucket)["radio/a.wav"]) == "good morning"
        assert local.refusals().refusals == []
    bucket.proxy.reset()
    assert after > 5 and counts(local.index(radio)) == {"unchanged": 3}
    assert [one.status for one in local.recordings().recordings] == ["ready"] * 3


def test_small_objects_are_fetched_together_and_once(local, bucket, radio):
    both = threading.Barrier(2, timeout=60)

    def answer_both_or_neither(kind):
        if kind == "GET":
            both.wait()

    bucket.proxy.fault = answer_both_or_neither
    assert counts(local.index(radio, wait=False)) == {"new": 2}
    assert bucket.proxy.requests.count("GET") == 2


def test_throttling_is_outwaited(local, bucket, radio, monkeypatch):
    monkeypatch.delenv("AWS_MAX_ATTEMPTS")
    bucket.proxy.fail("SlowDown", kind="GET", times=2)
    assert counts(local.index(radio)) == {"new": 2}
    assert bucket.proxy.requests.count("GET") == 2 + 4


def test_a_worker_puts_its_job_off_for_as_long_as_the_store_is_away(local, bucket, radio, monkeypatch):
    monkeypatch.setattr("voxseek.services.jobs.worker._OUTAGE_DELAY", 0)
    monkeypatch.setattr("voxseek.services.jobs.worker._BUCKET_DELAY", 0)
    local.index(radio, wait=False)
    worker = local.services.operations.worker(InProcess(), threading.Event())
    for kind in ("LIST", "GET") * 5:
        bucket.proxy.fail("away", kind=kind)
        assert worker.work()
    assert {(one.status, one.offline) for one in local.recordings().recordings} == {("queued", False)}
    bucket.proxy.reset()
    local.work()
    assert {one.status for one in local.recordings().recordings} == {"ready"}


def test_a_store_that_is_away_holds_up_no_other_job(archive, bucket, radio, tmp_path, monkeypatch):
    monkeypatch.setattr("voxseek.services.jobs.worker._OUTAGE_DELAY", -1)
    archive.index(radio, wait=False)
    archive.index(put(tmp_path / "local.wav", clip(2, seconds=4)), wait=False)
    with Archive(
        archive.settings.data, database=archive.settings.database, uploads=f"{bucket.url}/up"
    ) as front:
        front.add(clip(3, seconds=4), wait=False)
    worker = archive.services.operations.worker(InProcess(), threading.Event())
    bucket.proxy.reset()
    bucket.proxy.fail("away")
    for _ in range(4):
        worker.work()
    assert [one.name for one in archive.recordings(status="ready").recordings] == ["local.wav"]
    assert len(bucket.proxy.requests) == 1


def test_a_folder_is_indexed_and_played_while_its_copy_is_away(local, bucket, radio, tmp_path):
    local.index(radio)
    a, b = (by_key(local, bucket)[f"radio/{key}"] for key in ("a.wav", "deep/b.wav"))
    bucket.proxy.fail("away")
    assert counts(local.index(put(tmp_path / "a.wav", clip(0, seconds=4)))) == {"copies": 1}
    assert local.excerpt(a.id)
    with pytest.raises(Unavailable):
        local.excerpt(b.id)
    assert not local.recording(b.id).offline


def test_an_object_that_cannot_be_read_is_tried_again_next_time(local, bucket, radio):
    bucket.proxy.fail("InvalidObjectState", kind="GET", times=1)
    report = local.index(radio)
    [refused] = report.failed
    assert counts(report) == {"new": 1} and "archive tier" in refused.reason
    assert counts(local.index(radio)) == {"new": 1, "unchanged": 1}


def test_a_long_mp3_is_played_from_a_small_part(local, bucket, tmp_path):
    content = speech_file("mp3-piped") * 12
    path = put(tmp_path / "long.mp3", content)
    local.index(path)
    [recording] = local.recordings().recordings
    expected = np.frombuffer(local.excerpt(recording.id, start=220, end=223), np.int16)
    path.unlink()
    assert counts(local.index(bucket.put("long.mp3", content))) == {"moved": 1}
    bucket.proxy.reset()
    played = np.frombuffer(local.excerpt(recording.id, start=220, end=223), np.int16)
    np.testing.assert_allclose(played, expected, atol=2)
    assert bucket.proxy.bytes_read < len(content) / 3


def test_the_command_and_its_children_read_a_bucket_and_keep_no_credentials(bucket, radio, tmp_path):
    data, network = tmp_path / "data", write_network(tmp_path / "tiny.onnx")
    done = run("index", radio, f"--data={data}", f"--neural={network}", "--workers=1")
    assert "2 new" in done.stdout
    with Archive(data, neural=str(network)) as archive:
        assert archive.status().neural.voices == 2
    kept = b"".join(path.read_bytes() for path in data.rglob("*") if path.is_file())
    assert not any(
        secret.encode() in kept + (done.stdout + done.stderr).encode() for secret in (KEY_ID, SECRET)
    )


@pytest.mark.parametrize(
    ("variable", "value", "named"),
    [
        ("AWS_SECRET_ACCESS_KEY", "hush", "SignatureDoesNotMatch"),
        ("AWS_ACCESS_KEY_ID", "hush\nhush", "out of reach"),
        ("AWS_ENDPOINT_URL", "http://id:hush@127.0.0.1:{port}", "out of reach"),
        ("AWS_ENDPOINT_URL", "hush", "AWS_ENDPOINT_URL"),
    ],
)
def test_wrong_settings_are_named_but_not_repeated(local, bucket, monkeypatch, variable, value, named):
    monkeypatch.setenv(variable, value.format(port=bucket.proxy.server_port))
    if "{port}" in value:
        bucket.proxy.fail("away")
    with pytest.raises(Unavailable, match=named) as raised:
        local.index(bucket.url)
    assert "hush" not in str(raised.value) and raised.value.__suppress_context__


def test_a_missing_bucket_or_extra_is_named(local, bucket, monkeypatch):
    with pytest.raises(Unavailable, match="no such bucket"):
        local.index(f"{bucket.url}-not")
    monkeypatch.setitem(sys.modules, "boto3", None)
    for attempt in (
        lambda: local.index(bucket.url),
        lambda: Archive(local.settings.data, uploads=bucket.url).create(),
    ):
        with pytest.raises(s3.BucketUnavailable, match=r"pip install .*\[s3\]"):
            attempt()
