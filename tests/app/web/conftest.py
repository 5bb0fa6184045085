"""One browser for every test, and one archive that needs a key."""

import re
import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.app.web.steps import IN_FIREFOX, sign_in
from tests.clips import clip
from tests.conftest import need
from tests.processes import Server, serving
from voxseek import Archive

PATIENCE_MS = 120_000  # It only ends a test that is stuck.
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MICROPHONE_SPEAKER = 0

chromium_only = pytest.mark.skipif(IN_FIREFOX, reason="only Chromium can be given this input")


def chromium(playwright, folder):
    programs = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    program = need(next(filter(None, programs), None), "Chromium")
    (folder / "talk.wav").write_bytes(clip(MICROPHONE_SPEAKER, take=40))
    microphone = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={folder / 'talk.wav'}",
    ]
    return playwright.chromium.launch(executable_path=program, args=QUIET + microphone)


def firefox(playwright):
    """The system's own build, driven over WebDriver BiDi."""
    program = need(shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox")
    microphone = {"media.navigator.streams.fake": True, "media.navigator.permission.disabled": True}
    return playwright.firefox.launch(
        channel="moz-firefox", executable_path=program, firefox_user_prefs=microphone
    )


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield (
            firefox(playwright) if IN_FIREFOX else chromium(playwright, tmp_path_factory.mktemp("microphone"))
        )


@pytest.fixture
def visit(browser):
    """Opens a page, which must log no error and ask no other origin for anything."""

    @contextmanager
    def opened(url, **options):
        faults = []

        def logged(message):
            # Chromium logs each request that is refused or cut off, as some tests want.
            refusal = (
                re.search("status of 4|DISCONNECTED", message.text) and "/v1/" in message.location["url"]
            )
            if message.type in ("error", "warning") and not refusal:
                faults.append(message.text)

        def requested(request):
            if urlsplit(request.url.removeprefix("blob:")).netloc != urlsplit(url).netloc:
                faults.append(request.url)

        with browser.new_context(base_url=url, **options) as context:
            context.set_default_timeout(PATIENCE_MS)
            page = context.new_page()
            page.on("console", logged)
            page.on("pageerror", lambda error: faults.append(error.stack))
            page.on("request", requested)
            page.goto("/")
            yield page
        assert not faults

    return opened


@dataclass
class Site:
    server: Server
    archive: Archive
    write_key: str


@pytest.fixture(scope="package")
def served(tmp_path_factory):
    data = tmp_path_factory.mktemp("web") / "data"
    with Archive(data) as archive:
        key = archive.create_key("archivist", scope="write")
        with serving(data, key=key) as server:
            yield Site(server, archive, key)


@pytest.fixture
def site(served):
    """The shared server, with its archive emptied."""
    client = served.server.client
    for speaker in client.speakers().speakers:
        client.forget(speaker.name)
    for recording in client.recordings().recordings:
        client.erase(recording.id)
    client.dismiss_refusals()
    return served


@pytest.fixture
def client(site):
    return site.server.client


@pytest.fixture
def page(site, visit):
    with visit(site.server.url) as opened:
        yield sign_in(opened, site.write_key)
