"""The examples of the reference pages run, and every link leads somewhere."""

import re
import shutil
from itertools import product

import pytest

from tests.clips import clip, programme
from tests.docs.pages import PAGES, ROOT, WALKTHROUGHS, examples, run_examples, text
from tests.processes import serving
from tests.tiny_network import write_network
from voxseek import Archive

WITH_EXAMPLES = [page for page in PAGES if examples(page) and page.parent != WALKTHROUGHS]


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """A folder with a list and a trial file."""
    folder = tmp_path_factory.mktemp("labelled")
    (folder / "voxceleb1/wav").mkdir(parents=True)
    rows = ["path,speaker,session"]
    for speaker, take in product(range(8), range(2)):
        (folder / f"voxceleb1/wav/{speaker}-{take}.wav").write_bytes(clip(speaker, take))
        rows.append(f"voxceleb1/wav/{speaker}-{take}.wav,{speaker},{take}")
    (folder / "list.csv").write_text("\n".join(rows))
    trials = [f"{int(a == b)} {a}-0.wav {b}-1.wav" for a, b in product(range(8), repeat=2)]
    (folder / "veri_test.txt").write_text("\n".join(trials))
    return folder


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, request):
    if any("list.csv" in code for _, code in examples(page)):
        shutil.copytree(request.getfixturevalue("labelled"), tmp_path, dirs_exist_ok=True)
    (tmp_path / "recordings").mkdir()
    for name, content in {
        "recordings/news.wav": programme((0, 15), (1, 15)),
        "clip.wav": clip(0, 1),
        "second-clip.wav": clip(0, 2),
    }.items():
        (tmp_path / name).write_bytes(content)
    write_network(tmp_path / "model.onnx")
    if any("voxseek backup" in code for _, code in examples(page)):
        with Archive(tmp_path / "data") as archive:
            archive.add(tmp_path / "recordings/news.wav")
    if any("127.0.0.1:8000" in code for _, code in examples(page)):
        with serving(tmp_path / "data") as server:
            run_examples(page, tmp_path, server.url)
    else:
        run_examples(page, tmp_path)


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "README.md"
    listed = {index.parent / file for file in re.findall(r"]\(([^)#]*)", text(index))}
    assert set(index.parent.glob("*/*.md")) <= listed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], file
