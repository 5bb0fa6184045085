import http.client
import io
import json
import re

import httpx
import numpy as np
import pytest
import soundfile

from tests.app.api.conftest import code
from tests.clips import clip
from tests.processes import eventually
from voxseek.audio.synthetic import wav_bytes

FORM = {"Content-Type": "application/x-www-form-urlencoded"}  # What `curl --data-binary` sends.


def test_upload_search_and_delete(server):
    http = server.http
    accepted = http.post("/v1/recordings?name=a.wav&meta.show=news", content=clip(10), headers=FORM)
    assert accepted.status_code == 202
    where = f"/v1/recordings/{accepted.json()['id']}"
    eventually(lambda: http.get(where).json()["status"] == "ready")
    waited = http.post("/v1/recordings?wait=true", files={"file": ("b ü.wav", clip(11))})
    assert (waited.status_code, waited.json()["name"], waited.json()["status"]) == (200, "b ü.wav", "ready")

    voice = http.get(where).json()["voices"][0]["id"]
    model = http.get(f"/v1/voices/{voice}/model").content
    for reply in (
        http.post("/v1/search", content=clip(10, 1), headers=FORM),
        http.post("/v1/search?meta.show=news", files={"file": clip(10, 1)}),
        http.post("/v1/search", params={"voice": voice}),
        http.post("/v1/search", content=model),
    ):
        hit = reply.json()["hits"][0]
        assert (hit["name"], hit["voice_id"], hit["metadata"]) == ("a.wav", voice, {"show": "news"})

    assert http.patch(where, content=b'{"name": "<b>"}', headers=FORM).json()["name"] == "<b>"
    assert http.delete(where).status_code == 204
    assert voice not in http.post("/v1/search", content=clip(10, 1)).text
    assert code(http.get(where)) == (404, "not_found")


def test_a_query_too_large_for_memory_is_served_and_not_kept(server):
    server.client.add(clip(12), name="long query")
    files = set((server.data / "audio").rglob("*/*"))
    assert server.client.search(clip(12, 1, 80)).hits[0].name == "long query"
    assert set((server.data / "audio").rglob("*/*")) == files


def test_audio_plays_whole_and_by_range(server):
    url = f"/v1/recordings/{server.client.add(clip(13)).id}/audio?start=1&end=3"
    whole = server.http.get(url)
    assert soundfile.info(io.BytesIO(whole.content)).duration == 2
    part = server.http.get(url, headers={"Range": "bytes=100-199"})
    assert (part.status_code, part.content) == (206, whole.content[100:200])
    assert server.http.get(url, headers={"Range": "bytes=999999-"}).status_code == 416


@pytest.mark.parametrize(
    ("url", "content", "expected", "cause"),
    [
        ("/v1/recordings", b"", "unreadable_audio", "empty"),
        ("/v1/recordings?wait=true", b"ffconcat version 1.0\nfile a.wav\n", "unreadable_audio", "list"),
        ("/v1/search", b"", "invalid_input", "empty"),
        ("/v1/search", b"<html>" * 500, "unreadable_audio", "audio"),
        ("/v1/search", wav_bytes(np.zeros(80000, np.float32)), "not_enough_speech", "silent"),
        ("/v1/search?limit=1001", b"", "invalid_input", "limit"),
        ("/v1/search?max_false=nan", b"", "invalid_input", "max_false"),
        ("/v1/search?show=news", b"", "invalid_input", "show"),
        ("/v1/search?audio=pyproject.toml", b"", "invalid_input", "audio"),
        ("/v1/search?after=2020&after=2021", b"", "invalid_input", "twice"),
        ("/v1/erasures?dry_run=false", b"", "invalid_input", "filter"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_a_problem_that_names_the_cause(server, url, content, expected, cause):
    reply = server.http.post(url, content=content)
    assert code(reply) == (422, expected)
    assert cause in reply.json()["detail"]


def test_malformed_bodies_and_unknown_routes_get_problems(server):
    cut = b'--x\r\nContent-Disposition: form-data; name="file"\r\n\r\n' + clip(0)
    multipart = {"Content-Type": "multipart/form-data; boundary=x"}
    for reply in (
        server.http.post("/v1/recordings", content=cut, headers=multipart),
        server.http.post("/v1/recordings", content=b"junk", headers=multipart),
        server.http.post("/v1/recordings", files={"file": clip(0)}, data={"name": "lost"}),
        server.http.patch("/v1/recordings/any", content=b"{"),
    ):
        assert code(reply) == (422, "invalid_input")
    assert code(server.http.get("/v1/nothing")) == (404, "not_found")
    assert code(server.http.put("/v1/search")) == (405, "method_not_allowed")
    assert "/v1/search does not take GET" in server.http.get("/v1/search").json()["detail"]


def test_an_oversized_upload_is_refused_before_it_is_sent(server):
    connection = http.client.HTTPConnection("127.0.0.1", httpx.URL(server.url).port, timeout=60)
    connection.request("POST", "/v1/recordings", headers={"Content-Length": str(9 * 2**30)})
    reply = connection.getresponse()
    assert (reply.status, json.load(reply)["code"]) == (413, "too_large")
    connection.close()


def test_docs_load_nothing_from_elsewhere(server):
    assert not re.search(r"https?://", server.http.get("/docs").text)
    search = server.http.get("/openapi.json").json()["paths"]["/v1/search"]["post"]
    assert {"limit", "voice", "max_false"} <= {parameter["name"] for parameter in search["parameters"]}


def test_metrics_and_logs_follow_requests_without_names(server):
    server.client.add(clip(14), name="private-name")
    server.client.enrol("private-speaker", clip(14))
    reply = server.http.post("/v1/search?speaker=private-speaker", headers={"X-Request-ID": "trace-1"})
    assert reply.headers["x-request-id"] == "trace-1"
    metrics = server.http.get("/metrics").text
    for line in (
        'search_seconds_count{phase="scan"}',
        'queue_depth{kind="indexing"} 0',
        "indexed_audio_hours_total",
    ):
        assert f"voxseek_{line}" in metrics
    logged = eventually(lambda: [line for line in server.log.read_text().splitlines() if "trace-1" in line])
    assert json.loads(logged[0]).items() >= {"route": "/v1/search", "status": 200}.items()
    assert "private-" not in server.log.read_text() + metrics
    assert f"Data folder: {server.data}" in server.log.read_text()


def test_a_condition_that_a_route_would_ignore_erases_nothing(server):
    where = f"/v1/recordings/{server.client.add(clip(15), recorded_at='1950-01-01').id}"
    for reply in (
        server.http.delete(f"{where}?dry_run=true"),
        server.http.patch(f"{where}?name=new", json={}),
        server.http.post("/v1/erasures?before=1951-01-01&dry_run=false", json={"metadata": {"a": "b"}}),
    ):
        assert code(reply) == (422, "invalid_input")
    assert server.http.patch(where, json={"recorded_at": None}).json()["recorded_at"] is None
    assert server.client.search(clip(15), before="1951-01-01").hits == []
    assert len(server.http.get(f"{where}/audio?start=0:01&end=0:02.5").content) == 44 + 48000


def test_a_change_with_if_match_reaches_only_that_speaker(server):
    gone = server.client.enrol("matched", clip(16)).speaker.id
    server.client.forget("matched")
    stale, where = {"If-Match": f'"{gone}"'}, "/v1/speakers/matched"
    failed = (412, "precondition_failed")
    assert code(server.http.post(f"{where}/samples", content=clip(16), headers=stale)) == failed
    present = server.client.enrol("matched", clip(17)).speaker.id
    assert code(server.http.delete(where, headers=stale)) == failed
    assert server.http.delete(where, headers={"If-Match": f'"{present}"'}).status_code == 204


def test_a_clip_is_drawn_and_played_without_being_kept(server):
    drawn = server.http.post("/v1/clips/waveform?count=50", content=clip(18)).json()
    assert (round(drawn["seconds"]), len(drawn["peaks"]), max(drawn["peaks"])) == (10, 50, 1)
    played = server.http.post("/v1/clips/audio?start=1&end=3", content=clip(18))
    assert soundfile.info(io.BytesIO(played.content)).duration == 2
    assert code(server.http.post("/v1/clips/audio?end=61", content=clip(18))) == (422, "too_long")
    assert code(server.http.post("/v1/clips/waveform", content=b"")) == (422, "unreadable_audio")
