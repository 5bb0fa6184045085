"""Runs the manual's `sh` and `python` examples as written.

Blocks marked `console` install something, start a service, or need hours of speech or several machines.
"""

import os
import re
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

from tests.clips import clip, programme
from tests.conftest import need
from tests.processes import run, serving
from tests.tiny_network import write_network
from voxseek import Archive

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def text(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", text(page), re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("docs") / "data") as running:
        yield running


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """A folder with a list, a trial file and a small model of the paper recipe."""
    folder = tmp_path_factory.mktemp("labelled")
    (folder / "voxceleb1/wav").mkdir(parents=True)
    rows = ["path,speaker,session"]
    for speaker, take in product(range(8), range(2)):
        (folder / f"voxceleb1/wav/{speaker}-{take}.wav").write_bytes(clip(speaker, take))
        rows.append(f"voxceleb1/wav/{speaker}-{take}.wav,{speaker},{take}")
    (folder / "list.csv").write_text("\n".join(rows))
    trials = [f"{int(a == b)} {a}-0.wav {b}-1.wav" for a, b in product(range(8), repeat=2)]
    (folder / "veri_test.txt").write_text("\n".join(trials))
    run("train", folder / "list.csv", "--recipe", "paper", "--out", folder / "paper.npz")
    return folder


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, server, tmp_path, request):
    if any("list.csv" in code for _, code in examples(page)):
        shutil.copytree(request.getfixturevalue("labelled"), tmp_path, dirs_exist_ok=True)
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
