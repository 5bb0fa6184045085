"""Each feature through each interface that offers it, in milliseconds."""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from socket import create_server
from statistics import median
from typing import Any

import httpx

from benchmarks.timing import milliseconds, typical
from voxseek.archive import Archive
from voxseek.client import Client

VOXSEEK = [sys.executable, "-m", "voxseek.app.cli"]
SPEAKER = "wanted"


@dataclass(frozen=True)
class Subject:
    """What the features are tried on."""

    clips: Sequence[Path]
    recording: str
    voice: str


@contextmanager
def serving(flags: Sequence[str]) -> Iterator[tuple[str, int]]:
    """The URL and process id of `voxseek serve`, once it is ready to search."""
    with create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    with (
        subprocess.Popen(
            [*VOXSEEK, "serve", "--port", str(port), *flags], stderr=subprocess.DEVNULL
        ) as server,
        httpx.Client(trust_env=False, timeout=600) as http,
    ):
        try:
            while server.poll() is None:
                with suppress(httpx.TransportError):
                    http.get(f"{url}/healthz").raise_for_status()
                    break
                time.sleep(0.02)
            yield url, server.pid
        finally:
            server.terminate()


def by_method(door: Archive | Client, subject: Subject) -> dict[str, float]:
    added: list[str] = []
    features: dict[str, Callable[[Path], object]] = {
        "search by clip": door.search,
        "search by clip, filtered": lambda clip: door.search(clip, metadata={"show": "news"}),
        "search by voice": lambda _: door.search(voice=subject.voice),
        "search by name": lambda _: door.search(speaker=SPEAKER),
        "identify": door.identify,
        "compare": lambda clip: door.compare(clip, subject.clips[0]),
        "list": lambda _: door.recordings(limit=50, newest_first=True),
        "play": lambda _: door.excerpt(subject.recording, start=1, end=5),
        "status": lambda _: door.status(),
        "enrol": lambda clip: door.enrol("timed", clip),
        "add": lambda clip: added.append(door.add(clip).id),
        "erase": lambda _: door.erase(added.pop()),
    }
    figures = {name: typical(action, subject.clips) for name, action in features.items()}
    door.forget("timed")
    return figures


def by_command(flags: Sequence[str], subject: Subject) -> dict[str, float]:
    features: dict[str, Callable[[Path], list[Any]]] = {
        "search by clip": lambda clip: ["search", clip],
        "search by clip, filtered": lambda clip: ["search", clip, "--meta", "show=news"],
        "search by voice": lambda _: ["search", "--voice", subject.voice],
        "search by name": lambda _: ["search", "--speaker", SPEAKER],
        "identify": lambda clip: ["identify", clip],
        "compare": lambda clip: ["compare", clip, subject.clips[0]],
        "list": lambda _: ["recordings", "list", "--limit", "50", "--newest-first"],
        "play": lambda _: ["recordings", "excerpt", subject.recording, "--start=1", "--end=5", "--out=-"],
        "status": lambda _: ["status"],
        "enrol": lambda clip: ["speakers", "enrol", "timed", clip],
        "add": lambda clip: ["recordings", "add", clip, "--id", clip.stem],
        "erase": lambda clip: ["recordings", "erase", clip.stem],
    }

    def run(arguments: list[Any]) -> None:
        settings = [] if arguments[0] == "compare" else flags
        subprocess.run([*VOXSEEK, *arguments, *settings], check=True, capture_output=True)

    figures = {name: typical(run, map(arguments, subject.clips[:3])) for name, arguments in features.items()}
    run(["speakers", "forget", "timed"])
    return figures


def by_page(url: str, subject: Subject) -> dict[str, float]:
    """From the user's action until the result is on the page."""
    from playwright.sync_api import sync_playwright

    taken: dict[str, list[float]] = {}
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()

        def timed(name: str, action: Callable[[], object], selector: str) -> None:
            def until_shown() -> None:
                action()
                page.wait_for_function("selector => document.querySelector(selector)", arg=selector)

            taken.setdefault(name, []).append(milliseconds(until_shown))

        def afresh() -> None:
            page.goto("about:blank")
            page.goto(url)

        for clip in subject.clips[:6]:
            afresh()
            with page.expect_file_chooser() as chooser:
                page.get_by_role("button", name="Choose a clip", exact=True).click()
            timed("search by clip", partial(chooser.value.set_files, clip), ".hit")
            afresh()
            page.get_by_label("A speaker's name").fill(SPEAKER)
            timed("search by name", partial(page.keyboard.press, "Enter"), ".hit")
            afresh()
            timed("list", partial(page.goto, f"{url}/#/recordings"), ".state.ready")
    return {name: median(times[1:]) for name, times in taken.items()}
