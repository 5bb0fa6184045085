"""Builds the Dockerfile with buildah and runs the image, as root: `.ci/installs image`.

Debian's own Python stands in for the base image, so no container registry is needed.
"""

import json
import ssl
import subprocess
from pathlib import Path

import pytest

from tests.deployment.main_job import assert_right_person, write_speech
from tests.deployment.test_compose import ROOT, instruction
from tests.postgres import free_port
from tests.processes import eventually, is_healthy, running
from voxseek import Client

DEBIAN = {"python:3.13-slim": "trixie"}[instruction("FROM")]
PACKAGES = "python3-venv,passwd,ca-certificates,libstdc++6"  # Nothing that the real base lacks.
CHROOT = "--isolation=chroot"  # It works inside another container.


def output(*command):
    return subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True
    ).stdout.strip()


@pytest.fixture
def buildah(tmp_path):
    command = ["buildah", "--root", tmp_path / "images", "--runroot", tmp_path / "run"]
    yield command
    output(*command, "rm", "--all")
    output(*command, "rmi", "--all", "--force")


@pytest.fixture
def container(buildah, tmp_path):
    base = output(*buildah, "from", "scratch")
    output(
        *("mmdebstrap", "--quiet", "--variant=essential", f"--include={PACKAGES}"),
        *("--dpkgopt=force-unsafe-io", '--customize-hook=chroot "$1" python3 -m venv /usr/local'),
        *(DEBIAN, output(*buildah, "mount", base)),
    )
    output(*buildah, "commit", "--quiet", "--rm", base, "base")
    trusted = f"--volume={ssl.get_default_verify_paths().cafile}:/etc/ssl/certs/ca-certificates.crt:ro"
    output(
        *buildah, "build", CHROOT, "--format=docker", "--from=localhost/base", trusted, "--tag=voxseek", ROOT
    )
    return output(*buildah, "from", "--pull-never", "localhost/voxseek")


def test_the_image_serves_and_finds_the_right_person_with_its_kernels_compiled(
    buildah, container, speech_folder, tmp_path
):
    def kernels():
        return {(path, path.stat().st_mtime_ns) for path in (root / "var/cache/voxseek").rglob("*.nbc")}

    root, port, key = Path(output(*buildah, "mount", container)), free_port(), "a-key-for-this-test"
    config = json.loads(output(*buildah, "inspect", "--type=image", "localhost/voxseek"))["Docker"]["config"]
    settings = {"HOST": "127.0.0.1", "PORT": port, "API_KEY": key, "NEURAL": "off", "WORKERS": 1}
    variables = [f"--env=VOXSEEK_{name}={value}" for name, value in settings.items()]
    inside, url = [*buildah, "run", CHROOT, *variables, container, "--"], f"http://127.0.0.1:{port}"
    output(*inside, "python", "-c", "import boto3")
    recordings, queries = write_speech(speech_folder, tmp_path)
    built, log = kernels(), tmp_path / "log"
    assert built and output(*inside, "id", "-u") == "10001"

    with (
        running([*inside, *config["Entrypoint"], *config["Cmd"]], log) as server,
        Client(url, key=key) as client,
    ):
        eventually(lambda: server.poll() is not None or is_healthy(url))
        assert server.poll() is None, log.read_text()
        output(*inside, *config["Healthcheck"]["Test"][1:])
        assert {client.add(path).status for path in recordings.iterdir()} == {"ready"}
        for query in queries:
            assert_right_person(query, client.search(query).model_dump())
    assert (
        len(kernels() - built) < len(built) / 2
    )  # Those for one format, such as MP3, are left to first use.
