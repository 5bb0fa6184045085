"""What Windows and Kubernetes do to a process, brought about on any system."""

import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.clips import clip
from tests.folders import linux
from tests.processes import VOXSEEK, eventually, run, running
from voxseek import Archive
from voxseek.errors import InvalidInput
from voxseek.settings import Settings

NAME = "Интервью.wav"
CP1252 = {"PYTHONIOENCODING": "cp1252"}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environments")
    (folder / "clip.wav").write_bytes(clip(0, 1))
    with Archive(folder) as archive:
        archive.add(clip(0), name=NAME)
    return folder


def test_redirected_output_is_utf8_whatever_the_code_page(data):
    assert NAME in run("recordings", "list", "--data", data, env=os.environ | CP1252).stdout
    assert NAME in run("search", NAME, "--data", data, env=os.environ | CP1252, check=False).stderr


def test_the_csv_starts_with_the_byte_order_mark_that_excel_needs(data):
    text = run("search", data / "clip.wav", "--format", "csv", "--data", data, env=os.environ | CP1252).stdout
    assert text.startswith("\ufeffrank,")
    assert next(csv.DictReader(io.StringIO(text)))["name"] == NAME


def test_the_port_variable_of_a_kubernetes_service_is_not_a_setting(monkeypatch):
    monkeypatch.setenv("VOXSEEK_PORT", "tcp://10.0.0.11:80")
    assert (Settings.load().port, Settings.load(port=9000).port) == (8000, 9000)
    monkeypatch.setenv("VOXSEEK_PORT", "eighty")
    with pytest.raises(InvalidInput, match="port"):
        Settings.load()


@linux
def test_a_worker_stops_with_its_parent_but_leaves_no_read_pending_on_standard_input(data, tmp_path):
    command = [*VOXSEEK, "worker", "--attached", "--workers", 1, "--data", data]
    with running(command, tmp_path / "log", stdin=subprocess.PIPE) as worker:
        eventually(lambda: Path(f"/proc/{worker.pid}/fd/0").resolve() == Path(os.devnull), 60)
        assert worker.poll() is None
        worker.stdin.close()
        assert worker.wait(60) == 0


@pytest.mark.parametrize("category", ["DeprecationWarning", "FutureWarning", "UserWarning"])
def test_a_deprecation_fails_the_tests_in_any_process_if_the_call_is_ours(category):
    call = f"import warnings; warnings.warn('It is deprecated.', {category})"
    with pytest.raises(Warning):
        exec(call, {"__name__": "voxseek.audio.decode"})
    for module, status in (("voxseek.audio.decode", 1), ("library", 0)):
        script = f"exec({call!r}, {{'__name__': {module!r}}})"
        assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == status
