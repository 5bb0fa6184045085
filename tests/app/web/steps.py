"""What a user does on the page, and a way to hear what it plays."""

import os
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.clips import clip
from tests.processes import eventually

IN_FIREFOX = os.environ.get("TEST_BROWSER") == "firefox"

LISTENER = """() => {
  window.played = [];
  const start = AudioBufferSourceNode.prototype.start;
  AudioBufferSourceNode.prototype.start = function (at) {
    const opening = [...this.buffer.getChannelData(0).slice(0, 16000)];
    played.push({ at, opening, seconds: this.buffer.duration });
    return start.call(this, at);
  };
}"""

DROP = """(target, bytes) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], "dropped.wav"));
  target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def listen(page):
    """From now on, `window.played` lists each piece of audio that is sent to the loudspeaker."""
    page.evaluate(LISTENER)


def sign_in(page, key):
    page.get_by_label("Key").fill(key)
    press(page, "Sign in")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    return page


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def choose(page, button, files):
    """`files` maps names to contents."""
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files(
        [
            {"name": name, "mimeType": "application/octet-stream", "buffer": content}
            for name, content in files.items()
        ]
    )


def drop(target, content):
    target.evaluate(DROP, list(content))


def drag(page, start, end):
    """Across the waveform, from one share of its width to another."""
    box = page.locator(".surface").bounding_box()
    page.mouse.move(box["x"] + start * box["width"], box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + end * box["width"], box["y"] + 20)
    page.mouse.up()


def add_label(within, key, value):
    press(within, "Add a label")
    within.get_by_label("Label", exact=True).last.fill(key)
    within.get_by_label("Value").last.fill(value)


@contextmanager
def cut_off(page):
    """No request of the page reaches the API."""

    def abort(route):
        route.abort("internetdisconnected")

    page.route("**/v1/**", abort)
    yield
    page.unroute("**/v1/**", abort)


@contextmanager
def holding(page, pattern):
    """These requests wait until the block ends. It gives a function that lists them."""
    held, waiting = [], [True]
    page.route(pattern, lambda route: held.append(route) if waiting else route.continue_())
    yield lambda: page.evaluate("true") and held  # Playwright takes in events only during a call.
    waiting.clear()
    for route in held:
        route.continue_()


def watched(client, name, **takes):
    """Watch speaker 0, and raise an alert with each take of them. Gives the voices by recording."""
    client.enrol(name, clip(0))
    client.update_speaker(name, watch=1)
    voices = {key: client.add(clip(0, take), name=key).voices[0].id for key, take in takes.items()}
    eventually(lambda: len(client.feed().alerts) == len(takes))
    return voices


def answer(page, action, name=None):
    """Completes the open dialog."""
    dialog = page.get_by_role("dialog")
    if name is not None:
        dialog.get_by_label("Name", exact=True).fill(name)
    press(dialog, action)
    expect(dialog).to_have_count(0)


def saved(page, click):
    if IN_FIREFOX:
        pytest.skip("Firefox saves a blob, but tells Playwright nothing of it")
    with page.expect_download() as download:
        click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def title(page):
    return page.get_by_role("heading", level=1)


def matches(page):
    return page.locator(".hit:not(.weak)")


def match_in(page, recording):
    return matches(page).filter(has_text=recording)
