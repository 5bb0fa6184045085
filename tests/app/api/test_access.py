import http.client
import re
import select

import httpx
import pytest

from tests.app.api.conftest import code
from tests.clips import clip
from tests.processes import eventually, run, serving
from voxseek import Archive

WRITE = {
    *("POST /v1/recordings", "PATCH /v1/recordings/{id}", "DELETE /v1/recordings/{id}", "POST /v1/retries"),
    *("PATCH /v1/speakers/{name}", "DELETE /v1/speakers/{name}", "POST /v1/speakers/{name}/merge"),
    *("POST /v1/speakers/{name}/samples", "DELETE /v1/speakers/{name}/samples/{id}"),
    *("POST /v1/speakers/{name}/rejections", "POST /v1/speakers/{name}/confirm"),
    "PATCH /v1/recordings",
    *("DELETE /v1/refusals", "DELETE /v1/refusals/{id}"),
    *("PUT /v1/recordings/{id}/turns", "PATCH /v1/recordings/{id}/turns"),
    *("PUT /v1/recordings/{id}/transcript", "DELETE /v1/recordings/{id}/transcript"),
}
ADMIN = {"POST /v1/erasures", "GET /v1/audit"}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    data = tmp_path_factory.mktemp("locked") / "data"
    with Archive(data) as archive:
        keys = {
            scope: archive.create_key(f"{scope}-desk", scope=scope) for scope in ("search", "write", "admin")
        }
    with serving(
        data, "--workers", 0, "--max-queue", 1, "--max-requests", 1, "--proxy-host", "voices.test"
    ) as server:
        yield server, keys


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.test"},
        {"Host": "127.0.0.1.evil.test"},
        {"Origin": "https://evil.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_loopback_refuses_other_sites(server, headers):
    assert code(server.http.get("/v1/recordings", headers=headers)) == (403, "forbidden")


def test_loopback_serves_its_own_page(server):
    port = httpx.URL(server.url).port
    for host in (f"localhost:{port}", f"[::1]:{port}"):
        assert server.http.get("/v1/status", headers={"Host": host, "Origin": f"http://{host}"}).is_success


@pytest.mark.parametrize("flags", [("--host", "0.0.0.0"), ("--proxy-host", "voices.test")])
def test_any_other_address_needs_a_key(tmp_path, flags):
    refused = run("serve", "--data", tmp_path, *flags, check=False, timeout=120)
    assert (refused.returncode, "needs an API key" in refused.stderr) == (1, True)


def test_every_route_needs_a_key_of_its_scope(locked):
    server, keys = locked
    paths = server.http.get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]} - {"GET /healthz"}
    assert routes > WRITE | ADMIN
    for route in routes:
        method, url = re.sub(r"{\w+}", "absent", route).split()
        assert code(server.http.request(method, url)) == (401, "unauthorized"), route
        assert code(server.http.request(method, url, headers=bearer("wrong"))) == (401, "unauthorized"), route
        for scope, refused in (("search", WRITE | ADMIN), ("write", ADMIN), ("admin", set())):
            status = server.http.request(method, url, headers=bearer(keys[scope])).status_code
            assert (status == 403) == (route in refused), (route, scope)
            assert status < 500, route
    proxied = bearer(keys["search"]) | {"Host": "voices.test", "Origin": "https://voices.test"}
    assert server.http.get("/v1/status", headers=proxied).is_success


def held_open(server, method, url, headers):
    """A request whose promised body never comes."""
    connection = http.client.HTTPConnection("127.0.0.1", httpx.URL(server.url).port, timeout=60)
    connection.request(method, url, headers=headers | {"Content-Length": "1000000"})
    return connection


@pytest.mark.parametrize("route", ["POST /v1/recordings", "POST /v1/search", "PATCH /v1/recordings/any"])
def test_the_key_is_checked_before_the_body_is_read(locked, route):
    connection = held_open(locked[0], *route.split(), {})
    assert connection.getresponse().status == 401
    connection.close()


def test_overload_gets_429_with_retry_after(locked):
    server, keys = locked
    headers = bearer(keys["write"])
    slow = [held_open(server, "POST", "/v1/search", headers) for _ in range(2)]
    assert select.select([one.sock for one in slow], [], [], 60)[0], "One is refused once the other is in."
    busy = server.http.post("/v1/search", headers=headers)
    for one in slow:
        one.close()
    assert server.http.post("/v1/recordings", content=clip(0), headers=headers).status_code == 202
    full = server.http.post("/v1/recordings", content=clip(1), headers=headers)
    assert [(code(reply), reply.headers["retry-after"]) for reply in (busy, full)] == [
        ((429, "overloaded"), "1")
    ] * 2
    eventually(lambda: server.http.post("/v1/search", headers=headers).status_code == 422)


def test_keys_are_hashed_audited_and_revoked_at_once(locked):
    server, keys = locked
    key = run("keys", "create", "visitor", "--data", server.data).stdout.strip()
    assert server.http.post("/v1/search", content=clip(0), headers=bearer(key)).is_success
    latest = server.http.get("/v1/audit", headers=bearer(keys["admin"])).json()["entries"][0]
    assert (latest["actor"], latest["action"]) == ("key:visitor", "search")
    assert not any(
        key.encode() in path.read_bytes() for path in [*server.data.glob("voxseek.db*"), server.log]
    )
    run("keys", "revoke", "visitor", "--data", server.data)
    assert server.http.get("/v1/status", headers=bearer(key)).status_code == 401
