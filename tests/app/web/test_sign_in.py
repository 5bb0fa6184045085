from playwright.sync_api import expect

from tests.app.web.steps import choose, listen, matches, press, sign_in, title
from tests.clips import clip
from tests.processes import eventually


def test_a_key_is_checked_kept_for_the_tab_and_dropped(site, visit):
    with visit(site.server.url) as page:
        for wrong in ("vox_wrong", "ключ"):
            page.get_by_label("Key").fill(wrong)
            press(page, "Sign in")
            expect(page.get_by_role("alert")).to_have_text("That key is wrong, or was revoked.")
        sign_in(page, site.write_key).reload()
        expect(title(page)).to_have_text("Find where a person speaks")
        assert page.context.storage_state() == {"cookies": [], "origins": []}
        press(page, "Sign out")
        expect(title(page)).to_have_text("Sign in")
        assert page.evaluate("sessionStorage.length") == 0


def test_a_search_key_plays_but_is_offered_no_changes_until_revoked(site, client, visit):
    recording = client.add(clip(0), name="interview")
    with visit(site.server.url) as page:
        sign_in(page, site.archive.create_key("reader", scope="search"))
        choose(page, "Choose a clip", {"who.wav": clip(0, 1)})
        listen(page)
        press(matches(page), "Play interview")
        eventually(lambda: page.evaluate("played.length"))
        expect(page.get_by_role("button", name="This is…")).to_have_count(0)
        for route, heading, forbidden in [
            ("recordings", "Recordings", "Choose files"),
            (f"recording/{recording.id}", "interview", "Erase"),
            ("speakers", "Speakers", "Enrol a speaker"),
        ]:
            page.goto(f"/#/{route}")
            expect(title(page)).to_have_text(heading)
            expect(page.get_by_role("button", name=forbidden)).to_have_count(0)

        site.archive.revoke_key("reader")
        page.goto("/#/recordings")
        expect(page.get_by_role("alert")).to_contain_text("Your key no longer works.")
        expect(page.get_by_role("region", name="Player")).to_be_hidden()
        expect(title(sign_in(page, site.write_key))).to_have_text("Recordings")
