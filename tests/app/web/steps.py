"""What a user does on the page, and a way to hear what it plays."""

from playwright.sync_api import expect

LISTENER = """() => {
  window.played = [];
  const start = AudioBufferSourceNode.prototype.start;
  AudioBufferSourceNode.prototype.start = function (at) {
    const opening = [...this.buffer.getChannelData(0).slice(0, 16000)];
    played.push({ at, opening, seconds: this.buffer.duration });
    return start.call(this, at);
  };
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


def answer(page, action, name=None):
    """Completes the open dialog."""
    dialog = page.get_by_role("dialog")
    if name is not None:
        dialog.get_by_label("Name", exact=True).fill(name)
    press(dialog, action)
    expect(dialog).to_have_count(0)


def saved(page, click):
    with page.expect_download() as download:
        click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def title(page):
    return page.get_by_role("heading", level=1)


def matches(page):
    return page.locator(".hit:not(.weak)")


def match_in(page, recording):
    return matches(page).filter(has_text=recording)
