"""Schemathesis, led by the OpenAPI document, finds no server error."""

import subprocess
import sys

from tests.clips import clip
from tests.processes import serving
from voxseek import Archive

# Half of the requests get names that exist, so that they reach past the 404.
CONFIGURATION = """
[dictionaries.recordings]
values = ["tape", "other-tape", "{voice}", "{sample}"]
[dictionaries.speakers]
values = ["host", "guest"]
[dictionaries.voices]
values = ["{voice}"]

[parameters]
"query.wait" = "false"  # No worker runs here.
"path.id" = {{ dictionary = "recordings", probability = 0.6 }}
"path.name" = {{ dictionary = "speakers", probability = 0.6 }}
"query.recording" = {{ dictionary = "recordings", probability = 0.6 }}
"query.speaker" = {{ dictionary = "speakers", probability = 0.6 }}
"query.into" = {{ dictionary = "speakers", probability = 0.6 }}
"query.voice" = {{ dictionary = "voices", probability = 0.6 }}
"""


def test_no_request_gets_a_server_error(tmp_path):
    with serving(tmp_path / "data", "--workers", 0) as server:
        with Archive(server.data) as archive:
            voice = archive.add(clip(0), id="tape").voices[0].id
            archive.add(clip(1), id="other-tape")
            archive.enrol("guest", clip(1, 1))
            sample = archive.enrol("host", voice=voice).sample.id
        (tmp_path / "schemathesis.toml").write_text(CONFIGURATION.format(voice=voice, sample=sample))
        for methods in ("--exclude-method", "--include-method"):  # Deleting comes last.
            command = [
                sys.executable,
                "-m",
                "schemathesis.cli",
                "run",
                f"{server.url}/openapi.json",
                methods,
                "DELETE",
            ]
            command += [
                "--checks",
                "not_a_server_error",
                "--phases",
                "coverage,fuzzing",
                "--max-examples",
                "25",
                "--seed",
                "1",
            ]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
            assert done.returncode == 0, done.stdout + done.stderr
            assert "passed" in done.stdout
