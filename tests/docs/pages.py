"""Runs the manual's `sh` and `python` examples as written.

Blocks marked `console` install something, start a service, or need hours of speech or several machines.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.conftest import need

ROOT = Path(__file__).parents[2]
WALKTHROUGHS = ROOT / "docs" / "walkthroughs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def text(page):
    return page.read_text(encoding="utf-8")


def examples(page, languages="sh|python"):
    return re.findall(rf"^```({languages})\n(.*?)^```", text(page), re.MULTILINE | re.DOTALL)


def run_examples(page, folder, url="http://127.0.0.1:0"):
    """Returns what each block printed."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "VOXSEEK_DATA": str(folder / "data"), "no_proxy": "127.0.0.1"}
    printed = []
    for language, code in examples(page):
        if language == "sh":
            need(shutil.which("bash") and shutil.which("curl"), "bash or curl")
        runner = [sys.executable] if language == "python" else ["bash", "-e"]
        command = [*runner, "-c", code.replace("http://127.0.0.1:8000", url)]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, code + done.stderr
        assert '"code":' not in done.stdout, code + done.stdout
        printed.append(done.stdout)
    return printed
