"""Downloads from a stand-in for the hub, each in its own process: the hub reads its settings once."""

import hashlib
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.clips import clip
from tests.processes import VOXSEEK
from tests.tiny_network import write_network
from voxseek.errors import InvalidModel
from voxseek.neural.source import load_network

PINNED = "0743f301363dec56491a490f6d6cbc9d67f9a3bf"
DEFAULT_FILE = "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx"
LOAD = """
import sys
from voxseek.errors import VoxseekError
from voxseek.neural import source
source.HUB_SECONDS = float(sys.argv[2])
try:
    print(source.load_network(sys.argv[1], threads=1).name)
except VoxseekError as error:
    print(error.code, error)
"""


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server
        hub.requests.append((self.path, self.headers))
        if hub.status is None:
            hub.closing.wait()
            return
        self.send_response(hub.status)
        self.send_header("X-Repo-Commit", PINNED)
        self.send_header("ETag", hashlib.sha256(hub.content).hexdigest())
        self.send_header("Content-Length", str(len(hub.content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)

    def log_message(self, *arguments):
        pass


class Hub(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.content = folder, write_network(folder / "served.onnx").read_bytes()
        self.status, self.requests, self.closing = 200, [], threading.Event()

    def load(self, spec, *, patience=60, **settings):
        """All that a process prints when it loads `spec`."""
        return self.run(sys.executable, "-c", LOAD, spec, patience, **settings)

    def run(self, *command, **settings):
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("HF_", "HUGGING")) and "proxy" not in name.lower()
        }
        own = {"HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}", "HF_HOME": str(self.folder / "home")}
        command = list(map(str, command))
        done = subprocess.run(command, env=kept | own | settings, capture_output=True, text=True, check=True)
        return (done.stdout + done.stderr).splitlines()


@pytest.fixture
def hub(tmp_path):
    with Hub(tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()


def test_auto_fetches_the_pinned_file_anonymously_and_only_once(hub):
    assert hub.load("auto", HF_TOKEN="made-up") == [DEFAULT_FILE]
    wanted = f"/csukuangfj/speaker-embedding-models/resolve/{PINNED}/{DEFAULT_FILE}"
    assert {path for path, _ in hub.requests} == {wanted}
    assert not any("Authorization" in headers for _, headers in hub.requests)

    hub.requests.clear()
    assert hub.load("auto") == [DEFAULT_FILE]
    assert hub.requests == []


def test_only_a_first_start_shows_the_downloads_progress(hub, tmp_path):
    (tmp_path / "clip.wav").write_bytes(clip(0))

    def progress():
        lines = hub.run(
            *VOXSEEK, "index", tmp_path / "clip.wav", "--data", tmp_path / "data", "--neural", "auto"
        )
        return [re.search(r"(\S+) of (\S+)", line).groups() for line in lines if DEFAULT_FILE[-30:] in line]

    first, *_, (done, total) = progress()
    assert (first, done) == (("0.00B", total), total)
    assert progress() == []


def test_another_repository_gets_the_users_token_and_works_from_the_cache(hub):
    assert hub.load("hf:owner/name/onnx/model.onnx", HF_TOKEN="made-up") == ["model.onnx"]
    assert {(path, headers["Authorization"]) for path, headers in hub.requests} == {
        ("/owner/name/resolve/main/onnx/model.onnx", "Bearer made-up")
    }
    hub.status = 503
    assert hub.load("hf:owner/name/onnx/model.onnx") == ["model.onnx"]


@pytest.mark.parametrize(("status", "patience"), [(403, 60), (503, 60), (None, 0.3)])
def test_a_hub_that_refuses_fails_or_hangs_costs_one_attempt_and_one_line(hub, status, patience):
    hub.status = status
    (line,) = hub.load("auto", patience=patience)
    assert line.startswith("unavailable Cannot download csukuangfj/")
    assert len(hub.requests) <= 1


def test_offline_mode_asks_nothing(hub):
    (line,) = hub.load("auto", HF_HUB_OFFLINE="1")
    assert line.startswith("unavailable")
    assert hub.requests == []


@pytest.mark.parametrize("spec", ["hf:", "hf:owner/name", "hf:owner//model.onnx", "hf:owner/name/"])
def test_a_malformed_name_shows_the_form(spec):
    with pytest.raises(InvalidModel, match="hf:OWNER/NAME/FILE"):
        load_network(spec, threads=1)


def test_search_says_how_to_get_a_network_that_is_missing(hub, tmp_path):
    (tmp_path / "clip.wav").write_bytes(clip(0))

    def notices(command, neural="auto", **settings):
        flags = ["--data", tmp_path / "data", "--neural", neural]
        lines = hub.run(*VOXSEEK, command, tmp_path / "clip.wav", *flags, **settings)
        return [line for line in lines if "weaker" in line]

    notices("index", HF_HUB_OFFLINE="1")
    (notice,) = notices("search")
    assert "`voxseek index`" in notice and f"/resolve/{PINNED}/{DEFAULT_FILE} " in notice
    assert notices("search", "off") == []
    notices("index")
    assert notices("search") == []
    (notice,) = notices("search", HF_HOME=str(tmp_path / "empty"), HF_HUB_OFFLINE="1")
    assert "Cannot download" in notice and "--neural FILE" in notice
