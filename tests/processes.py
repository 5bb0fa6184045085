"""The product's own commands, as real processes."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from tests.postgres import free_port
from voxseek import Client

VOXSEEK = [sys.executable, "-m", "voxseek.app.cli"]


def run(*arguments, check=True, **options):
    done = subprocess.run([*VOXSEEK, *map(str, arguments)], capture_output=True, encoding="utf-8", **options)
    assert not check or done.returncode == 0, done.stderr + done.stdout
    return done


def eventually(condition, seconds=120):
    """Wait for a true result and return it. The limit only ends a test that is stuck."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never came true."
        time.sleep(0.05)
    return result


def is_healthy(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/healthz", trust_env=False, timeout=60).status_code == 200
    return False


@contextmanager
def running(command, log, env=None, **options):
    """A process that ends with the block, together with its children."""
    with log.open("ab") as output:
        command, env = list(map(str, command)), os.environ | (env or {})
        process = subprocess.Popen(command, stdout=output, stderr=output, env=env, **options)
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            family = psutil.Process(process.pid).children(recursive=True)
            process.kill()
            for child in family:
                with suppress(psutil.NoSuchProcess):
                    child.kill()
        process.wait()


@dataclass
class Server:
    url: str
    data: Path
    log: Path
    process: subprocess.Popen
    http: httpx.Client
    client: Client


@contextmanager
def serving(data, *flags, env=None, key=None):
    """`voxseek serve` on a free loopback port, with one worker unless the flags say otherwise."""
    port = free_port()
    url, log = f"http://127.0.0.1:{port}", data.with_name(f"{data.name}-{port}.log")
    workers = [] if "--workers" in flags else ["--workers", 1]
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    with (
        running([*VOXSEEK, "serve", "--data", data, "--port", port, *workers, *flags], log, env) as process,
        httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=120) as http,
        Client(url, key=key, timeout=120) as client,
    ):
        eventually(lambda: process.poll() is not None or is_healthy(url))
        assert process.poll() is None, log.read_text()
        yield Server(url, data, log, process, http, client)
