"""Uploaded audio in a bucket."""

import io
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.clips import clip
from tests.processes import eventually, run, serving
from voxseek import Archive
from voxseek.errors import AudioGone, Conflict, InvalidInput, Unavailable
from voxseek.store import retention


@pytest.fixture
def front(tmp_path, database, bucket):
    """It takes uploads, and does nothing else with its data folder."""
    with Archive(tmp_path / "data", database=database, uploads=f"{bucket.url}/up loads") as opened:
        yield opened.create()


@pytest.fixture
def alone(tmp_path, bucket):
    with Archive(tmp_path / "data", uploads=f"{bucket.url}/up") as opened:
        yield opened.create()


def test_processes_share_only_the_database_and_the_bucket(front, database, bucket, tmp_path):
    recording = front.add(clip(0, seconds=4), name="a", wait=False)
    assert front.add(clip(0, seconds=4), name="a", wait=False).id == recording.id
    front.enrol("Ada", clip(1, seconds=8))
    assert len(bucket.listed()) == 2 and not any(
        one.is_file() for one in (tmp_path / "data/audio").rglob("*")
    )
    with Archive(tmp_path / "other", database=database) as other:
        report = other.index(bucket.url, wait=False)
        assert (report.new, report.copies) == (0, 0), "Uploads are not indexed again."
        other.work()
        assert other.excerpt(recording.id) == front.excerpt(recording.id)
        other.erase(recording.id)
    assert len(bucket.listed()) == 1
    with Archive(tmp_path / "other", database=database, keep_audio=0) as other:
        other.expire()
    assert bucket.listed() == []


def test_audio_beside_the_uploads_is_indexed_and_an_erased_upload_is_not(alone, bucket):
    bucket.put("up/radio/a.wav", clip(0, seconds=4))
    recording = alone.add(clip(1, seconds=4), wait=False)
    bucket.proxy.fail("away")
    with pytest.raises(Unavailable):
        alone.erase(recording.id)
    bucket.proxy.reset()
    alone.index(bucket.url, wait=False)
    assert [one.name for one in alone.recordings().recordings] == ["a.wav"]


def test_a_server_plays_from_the_bucket_and_fetches_nothing_that_a_caller_names(bucket, tmp_path):
    private = bucket.put("private.wav", clip(1, seconds=4))
    with serving(tmp_path / "data", f"--uploads={bucket.url}/up") as server:
        for url in (private, f"{bucket.proxy.url}/{bucket.name}/private.wav"):
            for route in ("/v1/recordings", "/v1/search"):
                for body in ({"content": url}, {"json": {"url": url}}, {"data": {"audio": url}}):
                    assert server.http.post(route, params={"name": url}, **body).is_client_error
        assert bucket.proxy.requests == []
        recording = server.client.add(clip(0, seconds=6))
        server.client.enrol("Ada", voice=recording.voices[0].id)
        clips = zipfile.ZipFile(io.BytesIO(server.client.export_clips(speaker="Ada").read()))
        assert clips.namelist()[0].endswith(".wav") and "missing.csv" not in clips.namelist()
        route = f"/v1/recordings/{recording.id}/audio"
        assert server.http.get(route, headers={"Range": "bytes=0-3"}).content == b"RIFF"
        for kind in ("LIST", "GET"):
            bucket.proxy.fail("SlowDown", kind=kind)
            assert server.http.get(route).status_code == 503


def test_a_store_that_hangs_holds_up_no_search(bucket, tmp_path):
    released, sound = threading.Event(), clip(1, seconds=2)
    with serving(tmp_path / "data", f"--uploads={bucket.url}/up", "--threads=1") as server:
        recording, http = server.client.add(clip(0, seconds=4)), server.http
        bucket.proxy.reset()
        bucket.proxy.fault = lambda kind: released.wait() and "away"
        with ThreadPoolExecutor(42) as pool:
            try:
                stuck = [pool.submit(http.post, "/v1/recordings", content=sound) for _ in range(2)]
                eventually(lambda: len(bucket.proxy.requests) == 2)
                for count in range(3, 43):
                    stuck.append(pool.submit(http.get, f"/v1/recordings/{recording.id}/audio"))
                    eventually(lambda count=count: len(bucket.proxy.requests) >= count)
                assert http.get("/healthz").is_success
                assert server.client.search(voice=recording.voices[0].id)
                assert not any(one.done() for one in stuck)
            finally:
                released.set()
        assert {one.result().status_code for one in stuck} == {503}


def test_an_erasure_is_not_done_until_every_version_is_gone(alone, bucket):
    bucket.client.put_bucket_versioning(Bucket=bucket.name, VersioningConfiguration={"Status": "Enabled"})
    recording = alone.add(clip(0, seconds=4), wait=False)
    bucket.proxy.fail("away")
    with pytest.raises(Unavailable, match="its audio cannot be removed"):
        alone.erase(recording.id)
    bucket.proxy.fail("AccessDenied", kind="DELETE", after=1)
    with pytest.raises(Unavailable, match="cannot be removed"):
        alone.compact()
    assert bucket.listed() == [], "It is hidden, and no more."
    bucket.proxy.reset()
    alone.services.operations.inspect()
    assert not {"Versions", "DeleteMarkers"} & set(bucket.client.list_object_versions(Bucket=bucket.name))


def test_an_upload_that_fails_leaves_no_recording_and_no_object(alone, bucket):
    bucket.proxy.fail("SlowDown")
    with pytest.raises(Unavailable, match="throttling"):
        alone.add(clip(0, seconds=4), id="a", wait=False)
    assert alone.recordings().recordings == []
    bucket.proxy.reset()
    alone.add(clip(0, seconds=4), id="a", wait=False)
    with pytest.raises(Conflict):
        alone.add(clip(1, seconds=4), id="a", wait=False)
    assert len(bucket.listed()) == 1


def test_what_a_killed_process_left_is_removed_when_it_is_overdue(front, bucket):
    bucket.client.create_multipart_upload(Bucket=bucket.name, Key="parts")
    urls = {bucket.put("young", b"1"): 60, bucket.put("old", b"1"): -1, f"{bucket.url}/parts": -1}
    with front.services.opener.open().database.write() as connection:
        for url, seconds in urls.items():
            retention.expect_upload(connection, url, seconds)
    front.services.operations.inspect()
    assert bucket.listed() == ["young"]
    assert "Uploads" not in bucket.client.list_multipart_uploads(Bucket=bucket.name, Prefix="parts")


def test_an_upload_that_was_given_up_on_is_not_committed(alone, bucket, monkeypatch):
    monkeypatch.setattr("voxseek.services.shared.uploads.ABANDONED_SECONDS", -100)

    def housekeeping_meanwhile(kind):
        if kind == "PUT":
            alone.services.operations.inspect()

    bucket.proxy.fault = housekeeping_meanwhile
    with pytest.raises(Unavailable, match="too long"):
        alone.add(clip(0, seconds=4), wait=False)
    alone.services.operations.inspect()
    assert (alone.recordings().recordings, bucket.listed()) == ([], [])


def test_a_backup_moves_uploads_between_buckets_and_folders(alone, bucket, tmp_path):
    recording = alone.add(clip(0, seconds=4))
    sound, [key] = alone.excerpt(recording.id), bucket.listed()
    bucket.proxy.fail("away", kind="GET")
    with pytest.raises(Unavailable):
        alone.backup(tmp_path / "0.zip")
    assert not list(tmp_path.glob("0.zip*")), "An outage makes no backup without the audio."
    bucket.proxy.reset()
    alone.backup(tmp_path / "0.zip")
    with Archive(tmp_path / "trial", uploads=alone.settings.uploads) as trial, pytest.raises(Conflict):
        trial.restore(tmp_path / "0.zip")
    assert bucket.listed() == [key], "A trial restore shares no object with the live archive."
    bucket.remove(key)
    with pytest.raises(AudioGone):
        alone.backup(tmp_path / "without.zip")
    assert zipfile.ZipFile(tmp_path / "without.zip").namelist() == ["voxseek.db"]

    for number, uploads in enumerate([None, f"{bucket.url}/new"]):
        data, flags = tmp_path / f"restored-{number}", [f"--uploads={uploads}"] * number
        run("restore", tmp_path / f"{number}.zip", f"--data={data}", *flags)
        with Archive(data) as restored:
            assert restored.excerpt(recording.id) == sound
            assert bucket.listed() == [key.replace("up/", "new/")] * number
            restored.backup(tmp_path / f"{number + 1}.zip")
            restored.erase(recording.id)
    assert bucket.listed() == []


@pytest.mark.parametrize("uploads", ["/a/folder", "s3://id:hush@radio"])
def test_the_setting_takes_only_a_bucket(tmp_path, uploads):
    with pytest.raises(InvalidInput, match="s3://BUCKET/PREFIX") as refusal:
        Archive(tmp_path, uploads=uploads)
    assert "hush" not in str(refusal.value)
