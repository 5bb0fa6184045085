"""Runs the manual's `sh` and `python` examples as written.

Blocks marked `console` or `py` need more than a test has, such as hours of labelled speech.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.clips import clip, programme
from tests.conftest import need
from tests.processes import serving
from tests.tiny_network import write_network
from voxseek import Archive

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", text(page), re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("docs") / "data") as running:
        yield running


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, server, tmp_path):
    (tmp_path / "recordings").mkdir()
    for name, content in {
        "recordings/news.wav": programme((0, 15), (1, 15)),
        "recordings/interview.wav": programme((2, 15), (0, 15), take=1),
        "clip.wav": clip(0, 1),
        "second-clip.wav": clip(0, 2),
    }.items():
        (tmp_path / name).write_bytes(content)
    write_network(tmp_path / "model.onnx")
    if page.name != "getting-started.md":  # The other pages build on that one.
        with Archive(tmp_path / "data") as archive:
            archive.index(tmp_path / "recordings")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "VOXSEEK_DATA": str(tmp_path / "data"), "no_proxy": "127.0.0.1"}
    for language, code in examples(page):
        if language == "sh":
            need(shutil.which("bash") and shutil.which("curl"), "bash or curl")
        runner = [sys.executable] if language == "python" else ["bash", "-e"]
        command = [*runner, "-c", code.replace("http://127.0.0.1:8000", server.url)]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, code + done.stderr
        assert '"code":' not in done.stdout, code + done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], file
