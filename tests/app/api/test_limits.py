import http.client
import io
import json
import resource
import signal
import socket
import sqlite3
import threading
import time
from contextlib import ExitStack, closing, suppress

import anyio
import httpx
import numpy as np
import psutil
import pytest
import soundfile
import uvicorn
from starlette.responses import Response

from tests.app.api.conftest import code
from tests.clips import clip
from tests.processes import eventually, serving
from voxseek.app.api import admission, connection
from voxseek.audio.synthetic import wav_bytes
from voxseek.errors import InvalidInput, TooSlow

PLACES = 8
HEADROOM = 2**30


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """A server that the system would stop if it took much more memory or processor time."""
    with serving(tmp_path_factory.mktemp("capped") / "data", "--max-requests", PLACES) as server:
        process = psutil.Process(server.process.pid)
        if hasattr(process, "rlimit"):
            process.rlimit(resource.RLIMIT_DATA, (process.memory_info().data + HEADROOM,) * 2)
            process.rlimit(resource.RLIMIT_CPU, (round(process.cpu_times().user) + 60,) * 2)
        yield server


def connected(url):
    return socket.create_connection(("127.0.0.1", httpx.URL(url).port), timeout=60)


def decoders(server):
    return [one for one in psutil.Process(server.process.pid).children() if "sandbox" in str(one.cmdline())]


def test_a_head_is_served_up_to_its_limit_and_refused_past_it(capped):
    def reply_to(size):
        head = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nX-Padding: "
        with connected(capped.url) as client:
            client.sendall(head.ljust(size - 4, b"a") + b"\r\n\r\n")
            reply = http.client.HTTPResponse(client)
            reply.begin()
            return reply.status, json.load(reply).get("code")

    assert reply_to(connection.HEAD_BYTES) == (200, None)
    assert reply_to(connection.HEAD_BYTES + 1) == (431, "too_large")


@pytest.mark.parametrize(
    ("start", "filler"),
    [
        (b"GET /", b"a"),
        (b"GET / HTTP/1.1\r\nAuthorization: ", b"a"),
        (b"GET / HTTP/1.1\r\n", b"a: b\r\n"),
        (b"POST /v1/search HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n0\r\na: ", b"a"),
    ],
    ids=["url", "one header", "many headers", "trailer"],
)
def test_an_endless_head_is_cut_off(capped, start, filler):
    with connected(capped.url) as client:
        client.sendall(start)
        with pytest.raises(ConnectionError):
            client.sendall(filler * (40 * 2**20 // len(filler)))
    assert capped.http.get("/healthz").is_success


def test_bulk_mistakes_get_a_short_refusal(capped):
    form = b'--x\r\nContent-Disposition: form-data; name="file"\r\n' + b"a: %s\r\n" % (b"b" * 2000) * 100
    multipart = {"Content-Type": "multipart/form-data; boundary=x"}
    replies = [
        capped.http.patch("/v1/recordings/any", json=body)
        for body in (
            {"metadata": {str(key): [] for key in range(250_000)}},
            {"metadata": {str(key) * 10_000: [] for key in range(100)}},
            {str(key): 0 for key in range(250_000)},
            {"a" * 2**20: 0},
        )
    ]
    replies.append(capped.http.post("/v1/search", content=form, headers=multipart))
    replies.append(capped.http.patch("/v1/recordings/any", content='{"name": "a", "name": "b"}'))
    assert all(reply.status_code in (413, 422) and len(reply.content) < 1500 for reply in replies)
    assert "at most 64 keys" in replies[0].text
    with pytest.raises(InvalidInput, match=r"^metadata: a recording takes at most 64 keys$"):
        capped.client.search(clip(0), metadata={str(key): [] for key in range(250_000)})


@pytest.mark.parametrize("route", ["POST /v1/recordings", "POST /v1/search", "PATCH /v1/recordings/any"])
def test_a_trickling_body_gives_up_its_place(capped, route):
    with ExitStack() as stack:
        slow = [stack.enter_context(connected(capped.url)) for _ in range(PLACES)]
        head = f"{route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999\r\nExpect: 100-continue\r\n\r\n"
        for client in slow:
            client.sendall(head.encode())
            assert client.recv(1000).startswith(b"HTTP/1.1 100")
            client.setblocking(False)

        def one_was_ended():
            capped.http.request(*route.split(), content=b"{}")
            for client in slow:
                with suppress(BlockingIOError):
                    return client.recv(1000)
                client.send(b" ")
            return None

        assert eventually(one_was_ended, 30).startswith(b"HTTP/1.1 408")
        assert capped.http.request(*route.split(), content=b"{}").status_code in (404, 422)


def test_a_transfer_may_pause_but_not_crawl(monkeypatch):
    monkeypatch.setattr(admission, "MAX_LAG_SECONDS", 0.5)

    async def send(size):
        transfer = admission.Transfer()
        for _ in range(30):
            with transfer.waiting_for_client():
                await anyio.sleep(0.02)
            transfer.moved(size)

    anyio.run(send, 1000)
    with pytest.raises(TooSlow):
        anyio.run(send, 1)


def test_a_connection_that_never_finishes_a_request_is_closed(monkeypatch):
    monkeypatch.setattr(connection, "IDLE_CHECK_SECONDS", 0.2)

    async def slow_answer(scope, receive, send):
        await anyio.sleep(0.6)
        await Response()(scope, receive, send)

    server = uvicorn.Server(
        uvicorn.Config(slow_answer, http=connection.BoundedProtocol, lifespan="off", log_config=None)
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            assert httpx.get(url, trust_env=False).is_success
            with connected(url) as client:
                client.sendall(b"GET /")
                with pytest.raises(ConnectionError):
                    for _ in range(600):
                        time.sleep(0.05)
                        client.send(b"a")
        finally:
            server.should_exit = True
            thread.join()


def test_stalled_playbacks_hold_no_decoder_and_give_way(capped):
    noise = np.random.default_rng(0).uniform(-0.1, 0.1, 16000 * 400 + 7).astype(np.float32)
    recording = capped.client.add(wav_bytes(noise))
    url = f"/v1/recordings/{recording.id}/audio"
    before = len(decoders(capped))
    with ExitStack() as stack:
        for _ in range(PLACES):
            client = stack.enter_context(connected(capped.url))
            client.sendall(f"GET {url} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            assert client.recv(12) == b"HTTP/1.1 200"
        assert len(decoders(capped)) < min(PLACES, before + 4)
        whole = capped.client.excerpt(recording.id)
    samples = soundfile.read(io.BytesIO(whole), dtype="float32")[0]
    assert len(samples) == round(16000 * recording.seconds)
    assert abs(samples[: 16000 * 400] - noise[: 16000 * 400]).max() < 0.005
    for first, last in ((0, 50), (1_920_000, 1_920_100), (len(whole) - 3, len(whole))):
        part = capped.http.get(url, headers={"Range": f"bytes={first}-{last}"})
        assert part.content == whole[first : last + 1]


def test_killing_the_decoder_during_an_upload_does_not_blame_the_audio(capped):
    for take, kills in enumerate((1, 1000)):
        capped.client.add(clip(1))
        frozen, done = decoders(capped), threading.Event()
        for decoder in frozen:
            decoder.send_signal(signal.SIGSTOP)

        def kill(frozen=frozen, done=done, kills=kills):
            time.sleep(0.5)
            for _ in range(kills):
                with suppress(psutil.Error):
                    for decoder in frozen if kills == 1 else decoders(capped):
                        decoder.kill()
                if done.wait(0.01):
                    return

        killer = threading.Thread(target=kill)
        killer.start()
        reply = capped.http.post("/v1/recordings", content=clip(2, take))
        done.set()
        killer.join()
        assert reply.status_code == 202 if kills == 1 else code(reply) == (503, "unavailable")


def test_an_impossible_date_is_refused_and_one_stored_earlier_still_lists(capped):
    stored = capped.client.add(clip(3), name="far future")
    for date in ("9999-12-31T23:59:59.9999999", "0024-05-31", "0001-01-01T00:00:00+14:00"):
        added = capped.http.post("/v1/recordings", params={"recorded_at": date}, content=clip(4))
        changed = capped.http.patch(f"/v1/recordings/{stored.id}", json={"recorded_at": date})
        assert code(added) == code(changed) == (422, "invalid_input")
    with closing(sqlite3.connect(capped.data / "voxseek.db")) as database, database:
        database.execute("UPDATE recordings SET recorded_at = 253402300800.0 WHERE id = ?", [stored.id])
    listed = capped.client.recordings(name="far future").recordings[0]
    hit = capped.client.search(clip(3, 1)).hits[0]
    assert (listed.recorded_at.year, hit.recorded_at.year) == (9999, 9999)
