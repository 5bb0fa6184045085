import base64
import itertools
import logging
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from standardwebhooks import Webhook

from tests.clips import clip
from tests.folders import put
from tests.postgres import free_port
from tests.processes import eventually, run, serving
from tests.receiver import SECRET, receiving
from tests.tiny_network import write_network
from voxseek import Archive
from voxseek.common.webhook_signing import signed_headers, signing_keys
from voxseek.errors import InvalidInput, Unavailable, UnreadableAudio
from voxseek.neural.source import load_network
from voxseek.services.admin import webhook, webhook_receiver
from voxseek.services.jobs import analysis
from voxseek.store import events


@pytest.fixture
def receiver():
    with receiving() as running:
        yield running


@pytest.fixture
def opened(tmp_path, receiver):
    """Opens the test's archive, on SQLite unless told otherwise, with the webhook."""
    archives = []

    def open_archive(data=tmp_path / "data", **settings):
        archives.append(Archive(data, **{"webhook": receiver.url, "webhook_secret": SECRET} | settings))
        return archives[-1].create()

    yield open_archive
    for archive in archives:
        archive.close()


@pytest.fixture
def no_back_off(monkeypatch):
    monkeypatch.setattr(webhook, "_FIRST_DELAY", 0)
    monkeypatch.setattr(webhook, "_POLL_SECONDS", 0.01)


def short(speaker, take=0):
    return clip(speaker, take, seconds=4)


def unreadable(*_):
    raise UnreadableAudio("private.wav is broken.")


@given(st.lists(st.binary(min_size=16, max_size=64), min_size=1, max_size=3), st.binary(), st.booleans())
def test_the_library_verifies_a_signature_with_each_secret(keys, body, padded):
    secrets = ["whsec_" + base64.b64encode(key).decode().rstrip("" if padded else "=") for key in keys]
    headers = signed_headers(signing_keys(" ".join(secrets)), "msg_1", int(time.time()), body)
    for secret in secrets:
        Webhook(secret).verify(body, headers, json_parse=False)
    assert len(headers["webhook-signature"].split()) == len(keys)


def test_events_of_a_process_without_the_flag_come_in_order_and_hold_only_ids(
    opened, database, receiver, monkeypatch
):
    sender, plain = opened(database=database), opened(database=database, webhook=None)
    speaker = plain.enrol("private", clip(0, 8, 20)).speaker
    plain.update_speaker("private", watch=0.1)
    good = plain.add(clip(0), name="private.wav", metadata={"private": "private"})
    monkeypatch.setattr(analysis, "analyse", unreadable)
    bad = plain.add(short(1), name="private.wav", wait=False)
    plain.work()
    assert (receiver.requests, plain.status().webhook.waiting) == ([], 3)
    sender.work()
    (alert,) = plain.feed().alerts
    ready = {"recording_id": good.id, "status": "ready", "refining": False, "error_code": None}
    failed = {"recording_id": bad.id, "status": "failed", "error_code": UnreadableAudio.code}
    raised = {"alert_id": alert.cursor, "speaker_id": speaker.id, "voice_id": good.voices[0].id}
    assert [(event["type"], event["data"]) for event in receiver.accepted] == [
        ("recording.ready", ready),
        ("alert.raised", raised | {"recording_id": good.id}),
        ("recording.failed", ready | failed),
    ]
    for request in receiver.requests:
        assert b"private" not in request["body"]
        assert request["headers"]["content-type"] == "application/json"
        assert good.created_at <= datetime.fromisoformat(request["timestamp"]) <= datetime.now(UTC)
    assert plain.status().webhook.waiting == 0


def test_nothing_is_kept_before_a_webhook_is_set_or_after_it_is_removed(opened, receiver):
    plain = opened(webhook=None)
    plain.add(short(0))
    assert plain.status().webhook is None
    opened().add(short(1))
    assert plain.services.webhook.remove() == 1
    plain.add(short(2))
    assert plain.status().webhook is None
    opened().work()
    assert receiver.requests == []


def test_an_event_and_its_change_are_one_transaction(opened, monkeypatch):
    archive = opened()
    queued = archive.add(short(0), wait=False)
    monkeypatch.setattr(events, "_add", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        archive.work()
    assert (archive.recording(queued.id).status, archive.status().voices) == ("indexing", 0)


def test_a_pipeline_learns_when_the_voices_are_settled_however_that_ends(
    opened, receiver, tmp_path, monkeypatch
):
    archive = opened(neural=str(write_network(tmp_path / "tiny.onnx")))
    corrected = archive.add(short(0))
    archive.change_turns(corrected.id, start=0, end=1, to="nobody")
    expired = opened(neural="off").add(short(1))
    opened(neural="off", keep_audio=0).expire()
    monkeypatch.setattr(analysis, "embed", unreadable)
    failed = archive.add(short(2))
    archive.work()

    def told(recording):
        return [(one["type"], one["data"]["refining"]) for one in receiver.events(recording.id)]

    ready, refined = ("recording.ready", True), ("recording.refined", False)
    assert told(corrected) == [ready, refined, refined]
    assert told(expired) == [ready, refined]
    assert told(failed) == [ready, ("recording.failed", False)]
    assert receiver.events(failed.id)[-1]["data"]["status"] == "ready"


@pytest.mark.parametrize("loads", [True, False])
def test_a_recording_that_beat_the_first_download_is_not_called_settled_too_soon(
    opened, receiver, tmp_path, monkeypatch, loads
):
    network, downloaded = write_network(tmp_path / "tiny.onnx"), threading.Event()

    def download(*_, **__):
        downloaded.wait()
        if not loads:
            raise Unavailable("There is no internet.")
        return load_network(str(network), threads=1)

    monkeypatch.setattr("voxseek.neural.source.load_network", download)
    archive = opened(neural="auto", serving=True)
    recording = opened(webhook=None).add(short(0))
    archive.work()
    assert not receiver.requests
    downloaded.set()
    eventually(lambda: archive.services.webhook.deliver_waiting() or receiver.requests)
    assert receiver.events(recording.id)[0]["data"]["refining"] == loads


def test_new_sound_in_a_file_is_ready_again_and_a_move_is_no_event(opened, receiver, tmp_path):
    archive, file = opened(), put(tmp_path / "radio" / "a.wav", short(0))
    archive.index(file.parent)
    file = file.rename(file.with_name("b.wav"))
    archive.index(file.parent)
    archive.index(put(file, clip(1, seconds=5)))
    archive.work()
    assert receiver.types(archive.recordings().recordings[0].id) == ["recording.ready"] * 2


def test_several_senders_keep_the_order_through_refusals(opened, database, receiver, no_back_off):
    senders, answers = [opened(database=database) for _ in range(2)], itertools.cycle([500, 204, None, 200])
    receiver.answer = lambda _: next(answers)
    with senders[0].services.webhook.delivering(), senders[1].services.webhook.delivering():
        with ThreadPoolExecutor(2) as pool:
            added = list(pool.map(lambda n: senders[n % 2].add(short(n % 3), name=str(n)), range(6)))
        eventually(lambda: senders[0].status().webhook.waiting == 0)
    accepted = receiver.accepted
    assert sorted(event["data"]["recording_id"] for event in accepted) == sorted(one.id for one in added)
    assert [event["timestamp"] for event in accepted] == sorted(event["timestamp"] for event in accepted)
    tries = [(request["id"], request["body"]) for request in receiver.requests]
    assert tries[::2] == tries[1::2]


def test_back_off_doubles_up_to_five_minutes_and_never_gives_up():
    for failures, longest in ((1, 1), (2, 2), (5, 16), (10, 300), (10**6, 300)):
        assert 0.8 * longest <= webhook.back_off(failures) <= longest


@pytest.mark.parametrize(
    ("answer", "error", "waits"),
    [
        (400, "answered 400", False),
        ((307, {"location": "/elsewhere"}), "Redirects are not followed", False),
        ((429, {"retry-after": "600"}), "answered 429", True),
        (410, "until a restart", True),
    ],
)
def test_a_refused_event_stays_and_a_restart_tries_at_once(
    opened, receiver, no_back_off, answer, error, waits
):
    archive, receiver.answer = opened(), lambda _: answer
    archive.add(short(0))
    archive.work()
    archive.work()
    status = archive.status().webhook
    assert (status.waiting, status.failures) == (1, 1 if waits else 2)
    assert error in status.error
    assert [request["path"] for request in receiver.requests] == ["/hook"] * status.failures
    receiver.answer = lambda _: 204
    with opened().services.webhook.delivering():
        eventually(lambda: archive.status().webhook.waiting == 0)
    assert archive.status().webhook.error is None


def test_a_receiver_that_hangs_does_not_hold_up_indexing(opened, receiver, monkeypatch):
    monkeypatch.setattr(webhook_receiver, "_ANSWER_SECONDS", 3600)
    archive, released = opened(), threading.Event()
    receiver.answer = lambda _: released.wait() and 204
    with archive.services.webhook.delivering():
        archive.add(short(0))
        eventually(lambda: receiver.requests)
        assert archive.add(short(1)).status == "ready"
        archive.work()
        assert (archive.status().webhook.waiting, len(receiver.requests)) == (2, 1)
        released.set()
        eventually(lambda: len(receiver.accepted) == 2)


def test_an_answer_that_trickles_has_one_deadline(opened, receiver, monkeypatch):
    def trickle(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nx: ")
        while not time.sleep(0.05):
            request.wfile.write(b"x")

    monkeypatch.setattr(webhook_receiver, "_ANSWER_SECONDS", 0.5)
    archive, receiver.answer = opened(), trickle
    archive.add(short(0))
    archive.work()
    assert archive.status().webhook.error == "The receiver gave no answer in time."


def test_credentials_reach_the_receiver_and_no_log(opened, receiver, no_back_off, caplog):
    caplog.set_level(logging.INFO)
    down = opened(webhook=f"http://me:hidden@127.0.0.1:{free_port()}/hidden?token=hidden")
    down.add(short(0))
    down.work()
    assert "cannot be reached" in down.status().webhook.error
    opened(webhook=receiver.url.replace("//", "//me:hidden%2F@")).work()
    assert receiver.requests[0]["headers"]["authorization"][6:] == base64.b64encode(b"me:hidden/").decode()
    assert "was not delivered" in caplog.text
    shown = caplog.text + repr(down.settings) + down.status().model_dump_json()
    assert "hidden" not in shown and SECRET not in shown


@pytest.mark.parametrize(
    "secret", [None, " ", "whsec_", "whsec_aGlkZGVu", "hidden and not base64!", "é" * 40]
)
def test_a_missing_or_malformed_secret_is_refused(secret, tmp_path):
    with pytest.raises(InvalidInput, match="VOXSEEK_WEBHOOK_SECRET") as refusal:
        Archive(tmp_path, webhook="http://127.0.0.1:1", webhook_secret=secret)
    assert "hidden" not in str(refusal.value) and "aGlk" not in str(refusal.value)


@pytest.mark.parametrize(
    "url", ["off", "file:///hidden", "http://", "http://a:hidden", "http://hidden:99999"]
)
def test_a_malformed_url_is_refused_and_not_quoted(url, tmp_path):
    with pytest.raises(InvalidInput, match="https://") as refusal:
        Archive(tmp_path, webhook=url, webhook_secret=SECRET)
    assert "hidden" not in str(refusal.value)


def test_erasure_takes_waiting_events_along_and_a_merger_does_not(opened, database, receiver):
    archive = opened(database=database)
    for speaker, name in enumerate(["forgotten", "merged", "other"]):
        archive.enrol(name, clip(speaker, 8, 20))
        archive.update_speaker(name, watch=0.1)
    first, second, erased = (archive.add(clip(speaker)) for speaker in range(3))
    opened(database=database, webhook=None).work()
    assert len(archive.feed().alerts) == 3
    archive.forget("forgotten")
    archive.merge_speakers("merged", into="other")
    archive.erase(erased.id)
    archive.work()
    assert [receiver.types(one.id) for one in (first, second, erased)] == [
        ["recording.ready"],
        ["recording.ready", "alert.raised"],
        [],
    ]


def test_a_restored_backup_repeats_ids_only_for_the_same_events(opened, receiver, tmp_path):
    archive = opened()
    archive.add(short(0))
    archive.backup(tmp_path / "backup.zip")
    archive.add(short(1))
    archive.work()
    with Archive(tmp_path / "restored") as restored:
        restored.restore(tmp_path / "backup.zip")
        restored.add(short(2))
    opened(tmp_path / "restored").work()
    waited, later, repeated, new = receiver.accepted
    assert repeated == waited and new["id"] not in (waited["id"], later["id"])


def test_status_says_when_nobody_sends_and_skip_lets_the_rest_follow(opened, receiver, monkeypatch):
    archive = opened()
    _, second = archive.add(short(0)), archive.add(short(1))
    assert archive.status().webhook.error is None
    monkeypatch.setattr(webhook, "_UNATTENDED_SECONDS", -1)
    assert archive.status().webhook.error == "No process with --webhook is running."
    archive.services.webhook.skip()
    archive.work()
    assert [event["data"]["recording_id"] for event in receiver.accepted] == [second.id]


def test_a_server_sends_what_index_left_while_the_receiver_was_down(receiver, tmp_path):
    data, env = tmp_path / "data", {"VOXSEEK_WEBHOOK_SECRET": SECRET}
    receiver.answer = lambda _: 503
    file = put(tmp_path / "a.wav", short(0))
    run("index", file, "--data", data, "--workers", 1, "--webhook", receiver.url, env=os.environ | env)
    assert receiver.requests
    with serving(data, "--webhook", receiver.url, env=env) as server:
        server.client.add(short(1))
        assert "voxseek_webhook_waiting 2.0" in server.http.get("/metrics").text
        receiver.answer = lambda _: 204
        eventually(lambda: server.client.status().webhook.waiting == 0)
        ids = [recording.id for recording in server.client.recordings().recordings]
    assert [event["data"]["recording_id"] for event in receiver.events()] == ids


def test_the_commands_show_skip_and_remove_what_waits(opened):
    archive = opened()
    for speaker in range(2):
        archive.add(short(speaker))
    data = ["--data", archive.settings.data]
    assert "Dropped msg_" in run("webhook", "skip", *data).stderr
    assert "1 to send" in run("status", *data).stdout
    assert "dropped: 1" in run("webhook", "remove", *data).stderr
    assert archive.status().webhook is None
