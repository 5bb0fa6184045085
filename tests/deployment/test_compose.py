"""The compose file's own commands and environment, as processes against a real PostgreSQL."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import yaml

from tests.clips import clip
from tests.postgres import free_port
from tests.processes import VOXSEEK, eventually, is_healthy, running
from voxseek import Client

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", " ")


def instruction(name):
    return re.search(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)[1]


def interpolated(environment, variables):
    """Compose's ${NAME:-default}, ${NAME:+if_set}, ${NAME:?message}, and a name without a value."""

    def value(found):
        if found[2] == "+":
            return found[3] if found[1] in variables else ""
        return variables[found[1]] if found[2] == "?" else variables.get(found[1], found[3])

    def expanded(text):
        text, count = re.subn(r"\$\{(\w+):([-+?])([^{}]*)}", value, text)
        return expanded(text) if count else text

    passed = {name: variables[name] for name, text in environment.items() if not text and name in variables}
    return passed | {name: expanded(text) for name, text in environment.items() if text}


def test_no_secret_has_a_default_and_nothing_runs_as_root():
    for service in SERVICES.values():
        with pytest.raises(KeyError, match="POSTGRES_PASSWORD"):
            interpolated(service["environment"], {})
    with pytest.raises(KeyError, match="VOXSEEK_API_KEY"):
        interpolated(SERVICES["api"]["environment"], {"POSTGRES_PASSWORD": "given"})
    assert int(instruction("USER")) > 0


def test_a_folder_is_mounted_read_only_and_indexed_only_if_it_is_named():
    secrets = {"POSTGRES_PASSWORD": "given", "VOXSEEK_API_KEY": "given"}
    variables, api = secrets | {"VOXSEEK_FOLDER": "/mnt/radio"}, SERVICES["api"]
    indexed = interpolated(api["environment"], variables)["VOXSEEK_AUTO_INDEX"]
    assert f"/mnt/radio:{indexed}:ro" in interpolated(dict(enumerate(api["volumes"])), variables).values()
    assert not interpolated(api["environment"], secrets)["VOXSEEK_AUTO_INDEX"]


def test_the_settings_of_a_bucket_are_passed_on_only_if_they_are_set():
    secrets = {"POSTGRES_PASSWORD": "given", "VOXSEEK_API_KEY": "given"}
    names = ("VOXSEEK_UPLOADS", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL")
    given = {name: name.lower() for name in names}
    for environment in (SERVICES[name]["environment"] for name in ("api", "worker")):
        assert given.items() <= interpolated(environment, secrets | given).items()
        assert not given.keys() & interpolated(environment, secrets).keys()
    watched = {"VOXSEEK_AUTO_INDEX": "s3://radio/news"}
    assert watched.items() <= interpolated(SERVICES["api"]["environment"], secrets | watched).items()


def test_the_api_and_two_workers_index_and_search(tmp_path, postgres_url):
    key, port = "a-key-for-this-test", free_port()
    variables = {
        "POSTGRES_PASSWORD": os.environ.get("PGPASSWORD", "unused"),
        "VOXSEEK_API_KEY": key,
        "VOXSEEK_NEURAL": "off",
    }
    image = dict(pair.split("=") for pair in instruction("ENV").split())
    assert json.loads(instruction("ENTRYPOINT")) == ["voxseek"]
    assert f"data:{image['VOXSEEK_DATA']}" in SERVICES["api"]["volumes"]
    assert SERVICES["worker"]["volumes"] == SERVICES["api"]["volumes"]
    del image["NUMBA_CACHE_DIR"], image["XDG_CACHE_HOME"]  # They would compile every kernel again.
    # What Docker would supply: the volume, a free port, and the address behind the host name `database`.
    docker = {
        "VOXSEEK_DATA": str(tmp_path / "volume"),
        "VOXSEEK_PORT": str(port),
        "VOXSEEK_DATABASE": postgres_url,
    }

    with ExitStack() as stack:
        processes = []
        for name in ("api", "worker", "worker"):
            environment = interpolated(SERVICES[name]["environment"], variables)
            assert environment[
                "VOXSEEK_DATABASE"
            ] == "postgresql://{POSTGRES_USER}@database:5432/{POSTGRES_DB}".format(
                **SERVICES["database"]["environment"]
            )
            command = [*VOXSEEK, *SERVICES[name]["command"]]
            processes.append(
                stack.enter_context(running(command, tmp_path / "log", image | environment | docker))
            )
        url = f"http://127.0.0.1:{port}"
        eventually(lambda: is_healthy(url))
        _, *check = json.loads(instruction("HEALTHCHECK").partition("CMD")[2])
        subprocess.run([sys.executable, *check], env=os.environ | docker, check=True)

        assert httpx.get(f"{url}/v1/status", trust_env=False).status_code == 401
        with Client(url, key=key, timeout=120) as client:
            for speaker in range(3):
                client.add(clip(speaker), name=str(speaker))
            assert client.search(clip(1, 1)).hits[0].name == "1"
        for process in processes:
            process.terminate()
        assert [process.wait(60) for process in processes] == [0, 0, 0], (tmp_path / "log").read_text()
