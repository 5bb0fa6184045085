"""News is announced, Back leads somewhere, and a phone shows what matters."""

import re

from playwright.sync_api import expect

from tests.app.web.steps import answer, choose, drop, matches, press, sign_in, title, watched
from tests.clips import clip, programme
from tests.processes import eventually

MICROPHONE_SPY = """() => {
  const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
  navigator.mediaDevices.getUserMedia = async (wanted) => (window.microphone = await open(wanted));
}"""


def test_a_new_alert_is_announced_and_never_reads_as_no_match(client, page):
    with page.expect_response("**/v1/status"):
        page.goto("/#/recordings")
    watched(client, "guest", news=1)
    page.get_by_role("link", name="Search", exact=True).click()
    expect(page.get_by_text("New alert: guest in news.")).to_be_visible()
    expect(page).to_have_title(re.compile(r"^\(1\) "))

    feed = client.feed().model_dump(mode="json")
    feed["alerts"][0]["expected_false"] = 0.9
    page.route("**/v1/feed?*", lambda route: route.fulfill(json=feed))
    page.get_by_role("link", name="Alerts 1").click()
    expect(page.locator(".verdict strong")).to_have_text("Weak match")
    expect(page).to_have_title("Alerts · Voxseek")


def test_back_returns_to_the_place_in_the_hits(client, page):
    for take in range(23):
        client.add(clip(take % 6, take, seconds=3), name=f"take {take}", wait=False)
    eventually(lambda: client.status().recordings["ready"] == 23)
    choose(page, "Choose a clip", {"who.wav": clip(0, 99)})
    press(page, "Show more")
    expect(page.locator(".hit")).to_have_count(23)
    assert len(set(page.locator(".hit h3").all_inner_texts())) == 23
    expect(page.get_by_role("button", name="Show more")).to_be_hidden()
    last = page.locator(".hit h3 .name").last
    last.click()
    expect(page.get_by_role("button", name="Edit")).to_be_visible()
    page.go_back()
    expect(page.locator(".hit")).to_have_count(23)
    expect(last).to_be_in_viewport()


def test_back_after_a_rename_leads_to_the_new_name(client, page):
    client.enrol("hots", clip(0))
    page.goto("/#/search?speaker=hots")
    page.get_by_role("link", name="1 sample").click()
    press(page, "Rename")
    answer(page, "Rename", "host")
    expect(title(page)).to_have_text("host")
    page.go_back()
    expect(page.get_by_text("Known from")).to_be_visible()
    expect(title(page)).to_have_text("host")


def test_back_turns_the_microphone_off(client, page):
    client.enrol("host", clip(0))
    page.goto("/#/search?speaker=host")
    page.get_by_label("Matches only").check()
    page.evaluate(MICROPHONE_SPY)
    press(page, "Record")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert not page.evaluate("microphone.active")


def test_lists_follow_typing_chips_and_a_drop_anywhere(client, page):
    long = "a label that is far longer than any chip used to be, " * 2
    client.add(clip(0), name="morning", metadata={"note": long})
    client.add(clip(1), name="evening")
    page.goto("/#/recordings")
    names, chip = page.locator(".row .name"), page.locator(".chip.label")
    page.get_by_label("Find by name").fill("even")
    expect(names).to_have_text(["evening"])
    page.get_by_label("Find by name").fill("")
    assert chip.evaluate(
        "(chip) => chip.scrollWidth <= chip.clientWidth && chip.scrollHeight <= chip.clientHeight"
    )
    drop(page.locator("header.top"), clip(2, seconds=1))
    expect(names).to_have_count(3)
    chip.click()
    expect(names).to_have_text(["morning"])
    page.goto("/#/search")
    expect(title(page)).to_have_text("Find where a person speaks")
    drop(page.locator("header.top"), clip(0, 1, seconds=4))
    expect(title(page)).to_have_text("dropped.wav")


def test_errors_are_in_the_words_of_the_page(client, page):
    for address, words in (
        ("recording/f00dfeed", "This recording is not in the archive."),
        ("search?voice=f00dfeed", "This voice is gone"),
        ("recordings?cursor=f00dfeed", "This address holds a value that makes no sense."),
        ("speaker/nobody", "Nobody is named “nobody”."),
    ):
        page.goto(f"/#/{address}")
        expect(page.get_by_role("alert")).to_contain_text(words)
        expect(page.get_by_role("alert")).not_to_contain_text("f00dfeed")
        expect(page.get_by_role("link", name="Start a search")).to_be_visible()


def test_a_phone_shows_the_first_hit_and_large_play_buttons(site, client, visit):
    recording = client.add(clip(0), name="interview")
    with visit(site.server.url, has_touch=True, viewport={"width": 390, "height": 664}) as page:
        choose(sign_in(page, site.write_key), "Choose a clip", {"who.wav": programme((0, 12), (1, 8))})
        expect(matches(page).locator(".play")).to_be_in_viewport(ratio=1)
        for address in (page.url, f"/#/recording/{recording.id}"):
            page.goto(address)
            expect(page.locator(":is(.hit, .lane) .play").first).to_be_visible()
            boxes = [one.bounding_box() for one in page.locator("main :is(.play, .turn):visible").all()]
            assert min(min(box["width"], box["height"]) for box in boxes) >= 44
