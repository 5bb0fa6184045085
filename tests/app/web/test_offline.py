from playwright.sync_api import expect

from tests.clips import clip
from tests.folders import put


def test_offline_recordings_are_listed_and_their_hits_say_so(site, client, page, tmp_path):
    client.add(clip(0), name="kept.wav")
    client.enrol("host", clip(0, 2))
    away = put(tmp_path / "tapes" / "away.wav", clip(0, 1))
    site.archive.index(away.parent)
    away.unlink()
    site.archive.index(away.parent)
    page.goto("/#/recordings")
    page.get_by_label("State").select_option("Offline")
    expect(page.get_by_role("list", name="Recordings").get_by_role("link", name=".wav")).to_have_text(
        ["away.wav"]
    )
    page.goto("/#/search?speaker=host")
    expect(page.locator(".hit")).to_have_count(2)
    expect(page.locator(".hit", has_text="Offline")).to_contain_text("away.wav")
