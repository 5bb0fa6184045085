"""What a command imports is most of its time."""

import json
import subprocess
import sys
from contextlib import closing

import pytest

from tests.clips import clip
from voxseek import Archive
from voxseek.files.paths import file_at
from voxseek.runtime.sandbox import Sandbox
from voxseek.services.ingest.examining import examine
from voxseek.store import state

ENGINE = {"alembic", "av", "fastapi", "huggingface_hub", "numba", "onnx", "onnxruntime", "scipy", "soundfile"}


def imported_by(data, *commands):
    """The modules that a new process has after these commands, and what they printed."""
    script = (
        "import json, sys; from voxseek.app.cli.main import main\n"
        "for line in sys.argv[2:]: main([*line.split(), '--data', sys.argv[1]], standalone_mode=False)\n"
        "print(json.dumps(list(sys.modules)))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, data, *commands], text=True)
    output, _, modules = printed.strip().rpartition("\n")
    return set(json.loads(modules)), output


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """An archive that has adopted both networks, whose files are gone."""
    folder = tmp_path_factory.mktemp("data")
    with Archive(folder) as archive:
        archive.enrol("host", voice=archive.add(clip(0), id="news", metadata={"show": "x"}).voices[0].id)
        with archive.services.opener.open().database.write() as connection:
            gone = str(folder / "gone.onnx")
            state.change(
                connection, neural_id="n", neural_source=gone, segmentation_id="s", segmentation_source=gone
            )
    return folder


def test_status_and_lists_load_no_kernel_decoder_or_network(data):
    modules, output = imported_by(
        data,
        "status --neural auto --segmentation auto",
        "recordings list --name news --after 2020",
        "recordings show news",
        "speakers list",
        "speakers show host",
        "metadata list",
        "refusals list",
        "keys list",
        "audit",
    )
    assert "ace, neural" in output and "n (not loaded)" in output and "host" in output
    assert not modules & {*ENGINE, "numpy", "sqlalchemy.dialects.postgresql"}


def test_turns_and_totals_need_only_numpy(data):
    modules, output = imported_by(data, "turns show news", "talk-time", "companions")
    assert "host" in output
    assert not modules & ENGINE


def test_status_loads_the_networks_when_asked(data):
    _, output = imported_by(data, "status --neural auto --load-networks --json")
    status = json.loads(output)
    assert status["engines"] == ["ace"] and status["neural"]["state"].startswith("unavailable")


def test_each_service_is_of_the_class_that_it_is_declared_as(tmp_path):
    services = Archive(tmp_path).services
    services.load_all()
    for name, declared in type(services).__annotations__.items():
        assert declared == f"Lazy[{type(vars(services)[name]).__name__}]"


def test_the_child_that_hashes_a_wav_file_loads_neither_numba_nor_the_store(tmp_path):
    (tmp_path / "a.wav").write_bytes(clip(0))
    with closing(Sandbox(patience=60)) as child:
        (sound,) = examine(child, [file_at(bytes(tmp_path / "a.wav"))])
        modules = child.call(eval, "set(__import__('sys').modules)")
    assert sound.seconds and "av" in modules
    assert not modules & {"numba", "sqlalchemy", "pydantic"}
