"""Uploads and open pages outlast a network that comes and goes."""

import pytest
from playwright.sync_api import expect

from tests.app.web.steps import answer, choose, cut_off, drop, holding, matches, press, title, watched
from tests.clips import clip
from tests.processes import eventually

FILES = {f"{number}.wav": clip(0, seconds=1) for number in range(5)}
UPLOADS = "**/v1/recordings?name=*"


@pytest.fixture
def banner(page):
    return page.locator("#connection").get_by_text("Voxseek cannot be reached")


def test_uploads_wait_out_a_cut_and_count_what_was_stopped(client, page, banner):
    page.goto("/#/recordings")
    expect(title(page)).to_have_text("Recordings")
    with cut_off(page):
        choose(page, "Choose files", FILES)
        expect(page.get_by_text("Voxseek cannot be reached. Waiting to try again.")).to_have_count(3)
        expect(banner).to_be_visible()
    expect(page.get_by_text("5 files: 5 indexed")).to_be_visible()
    expect(banner).to_be_hidden()

    with cut_off(page):
        drop(page.locator(".drop"), clip(1, seconds=1))
        press(page, "Stop uploading")
        expect(page.get_by_text("6 files: 5 indexed, 1 not sent")).to_be_visible()
    press(page, "Send the rest")
    expect(page.get_by_text("6 files: 6 indexed")).to_be_visible()
    assert len(client.recordings().recordings) == 6


def test_staying_after_sign_out_keeps_the_key_and_the_uploads(client, page):
    page.goto("/#/recordings")
    with holding(page, UPLOADS) as requests:
        choose(page, "Choose files", FILES)
        eventually(requests)
        press(page, "Sign out")
        expect(page.get_by_role("dialog")).to_contain_text("5 files will not be uploaded")
        answer(page, "Cancel")
    expect(page.get_by_text("5 files: 5 indexed")).to_be_visible()


def test_an_open_recording_follows_both_passes_across_an_outage(client, page, banner):
    recording = client.add(clip(0), name="tape")
    shown = {"status": "queued", "refining": False}
    page.route(
        f"**/v1/recordings/{recording.id}",
        lambda route: route.fulfill(json=recording.model_dump(mode="json") | shown),
    )
    page.goto(f"/#/recording/{recording.id}")
    expect(page.get_by_text("Waiting for its turn")).to_be_visible()
    with cut_off(page):
        expect(banner).to_be_visible()
        shown.update(status="ready", refining=True)
    expect(page.get_by_text("still being refined")).to_be_visible()
    page.get_by_label("To", exact=True).fill("4")
    page.keyboard.press("Tab")
    shown.update(refining=False)
    expect(page.get_by_text("still being refined")).to_be_hidden()
    expect(page.get_by_label("To", exact=True)).to_have_value("0:04.0")


def test_alerts_says_when_the_service_is_out_of_reach_and_then_no_more(client, page, banner):
    watched(client, "guest", news=1)
    page.goto("/#/alerts")
    expect(page.locator(".hit")).to_have_count(1)
    with cut_off(page):
        press(page, "Not them")
        expect(banner).to_be_visible()
        expect(page.locator(".toast.warning")).to_be_visible()
    expect(page.get_by_text("cannot be reached")).to_have_count(0)


def test_a_clip_is_searched_again_after_a_rename_on_disk(client, page, tmp_path):
    client.add(clip(0))
    (tmp_path / "who.wav").write_bytes(clip(0, 1))
    page.locator("input[type=file]").set_input_files(tmp_path / "who.wav")
    expect(matches(page)).to_have_count(1)
    (tmp_path / "who.wav").rename(tmp_path / "renamed.wav")
    with page.expect_response("**/v1/search?*matches_only*"):
        page.get_by_label("Matches only").check()
    expect(matches(page)).to_have_count(1)
