import csv
import io
import re
from urllib.parse import quote

import pytest
import soundfile
from playwright.sync_api import expect

from tests.app.web.conftest import MICROPHONE_SPEAKER, chromium_only
from tests.app.web.steps import answer, choose, drag, match_in, matches, press, saved, sign_in, title
from tests.clips import clip, programme
from tests.processes import eventually
from voxseek.errors import UnreadableAudio

MARKUP = '<img src=x onerror=alert(1)> & "q" #?%'


@pytest.fixture
def shows(client):
    """Speaker 0 is in March and May, and speaker 1 in June."""
    casts = {"march": ("03-31T18:00", 0), "may": ("05-02", 0), "june": ("06-01", 1)}
    return {
        name: client.add(clip(speaker, take), name=name, recorded_at=f"2024-{date}", metadata={"month": name})
        for take, (name, (date, speaker)) in enumerate(casts.items())
    }


def test_filters_narrow_the_hits_and_back_undoes_them(shows, page):
    choose(page, "Choose a clip", {"who.wav": clip(0, 9)})
    expect(matches(page)).to_have_count(2)
    page.get_by_label("Matches only").check()
    expect(page.locator(".hit")).to_have_count(2)
    press(page, "Filters")
    page.get_by_label("Recorded to").fill("2024-03-31")
    answer(page, "Apply")
    expect(page.locator(".hit h3")).to_have_text(["march"])
    page.go_back()
    expect(matches(page)).to_have_count(2)
    press(page, "Filters")
    press(page, "Add a label")
    page.get_by_label("Label", exact=True).fill("month")
    page.get_by_label("Value").fill("may")
    answer(page, "Apply")
    expect(page.locator(".hit h3")).to_have_text(["may"])


def test_not_them_asks_for_a_name_and_can_be_undone(shows, client, page):
    choose(page, "Choose a clip", {"who.wav": clip(0, 9)})
    press(match_in(page, "march"), "Not them")
    expect(page.get_by_role("dialog")).to_contain_text("Who are you looking for?")
    answer(page, "Save and leave this hit out", "guest")
    expect(title(page)).to_have_text("guest")
    expect(matches(page).locator("h3")).to_have_text(["may"])
    assert len(client.speaker("guest").samples) == 1

    press(matches(page), "Not them")
    press(page, "Undo")
    press(matches(page), "This is guest")
    expect(matches(page).get_by_role("link", name="guest")).to_be_visible()
    guest = client.speaker("guest")
    assert [sample.name for sample in guest.rejections] == ["march"]
    assert shows["may"].id in [sample.recording_id for sample in guest.samples]


@chromium_only
def test_the_microphone_finds_who_talks_into_it(client, page):
    client.add(clip(MICROPHONE_SPEAKER), name="wanted")
    client.add(clip(MICROPHONE_SPEAKER + 1), name="other")
    press(page, "Record")
    expect(page.get_by_role("dialog").locator("time")).to_have_text(re.compile(r"0:0[6-9]|[1-9]\d$"))
    answer(page, "Stop and search")
    expect(page.locator(".hit h3").first).to_have_text("wanted")


def test_a_region_is_chosen_by_mouse_or_keyboard(client, page):
    both = client.add(programme((0, 10), (1, 10)), name="both")
    client.add(clip(0), name="first")
    client.add(clip(1), name="second")
    page.goto(f"/#/recording/{both.id}")
    expect(title(page)).to_have_text("both")
    drag(page, 0.55, 0.95)
    expect(page.get_by_label("From", exact=True)).to_have_value("0:11.0")
    press(page, "Search the selection")
    expect(match_in(page, "second")).to_be_visible()
    expect(match_in(page, "first")).to_have_count(0)

    page.go_back()
    expect(title(page)).to_have_text("both")
    expect(page.get_by_label("From", exact=True)).to_have_value("0:11.0")
    press(page, "Show and select everything")
    page.get_by_role("slider", name="Selection end").press("Shift+ArrowLeft")
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_label("To", exact=True)).to_have_value("0:09.0")
    page.get_by_role("button", name="Search the selection").press("Enter")
    expect(match_in(page, "first")).to_be_visible()
    expect(match_in(page, "second")).to_have_count(0)


@chromium_only
def test_a_part_of_a_clip_is_chosen_by_touch(site, client, visit):
    client.add(clip(0), name="first")
    client.add(clip(1), name="second")
    with visit(site.server.url, has_touch=True, viewport={"width": 390, "height": 800}) as page:
        choose(sign_in(page, site.write_key), "Choose a clip", {"both.wav": programme((0, 12), (1, 8))})
        expect(match_in(page, "first")).to_be_visible()
        box, finger = page.locator(".surface").bounding_box(), page.context.new_cdp_session(page)
        for kind, shares in [("Start", [0.65]), ("Move", [0.8]), ("Move", [0.99]), ("End", [])]:
            points = [{"x": box["x"] + share * box["width"], "y": box["y"] + 20} for share in shares]
            finger.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        expect(page.get_by_label("From", exact=True)).to_have_value("0:13.0")
        press(page, "Search the selection")
        expect(matches(page).locator("h3")).to_have_text(["second"])


def test_a_clip_that_is_no_audio_says_why(client, page):
    with pytest.raises(UnreadableAudio) as refusal:
        client.search(b"only words\n" * 50)
    choose(page, "Choose a clip", {"notes.wav": b"only words\n" * 50})
    expect(page.get_by_role("alert")).to_contain_text(str(refusal.value))


def test_exports_keep_names_as_text(client, page):
    name = '=HYPERLINK("x"),../..\\é\nnext'
    client.add(clip(0), name=name, metadata={"note": "@SUM(A1)", "plain": "a, b"})
    client.enrol("..guest: <1>", clip(0, 1))
    page.get_by_role("link", name="Speakers").click()
    page.get_by_role("link", name="Find", exact=True).click()
    filename, content = saved(page, lambda: press(page, "Export CSV"))
    assert filename == "hits guest 1.csv"
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    hits = client.search(speaker="..guest: <1>").hits
    assert rows[0]["searched_for"] == "..guest: <1>"
    assert [float(row["start"]) for row in rows] == [segment.start for segment in hits[0].segments]
    assert [rows[0][key] for key in ("name", "meta.note", "meta.plain")] == [f"'{name}", "'@SUM(A1)", "a, b"]

    press(matches(page), "Save an excerpt")
    page.get_by_role("dialog").get_by_label("From", exact=True).fill("0:02")
    page.get_by_role("dialog").get_by_label("To", exact=True).fill("5.5")
    filename, content = saved(page, lambda: answer(page, "Save"))
    assert filename == "HYPERLINK( x ) é next 0-02 to 0-05.wav"
    assert soundfile.info(io.BytesIO(content)).duration == 3.5


def test_markup_stays_text_and_fits_a_phone(site, client, visit):
    name = MARKUP + "x" * 80
    client.enrol(name, clip(0, 1))
    client.update_speaker(name, watch=1)
    added = [
        client.add(clip(0, take), name=name, id=f"{take}{MARKUP}", metadata={MARKUP: name}) for take in (2, 3)
    ]
    client.enrol(name, voice=added[0].voices[0].id)
    eventually(lambda: client.feed().alerts)
    escaped = quote(name, safe="")
    routes = ["recordings", f"recording/{quote(added[0].id, safe='')}", "speakers", f"speaker/{escaped}"]
    with visit(site.server.url, viewport={"width": 360, "height": 740}) as page:
        sign_in(page, site.write_key)
        for route in [*routes, f"search?speaker={escaped}", "regulars", "alerts"]:
            page.goto("/#/search")
            expect(title(page)).to_have_text("Find where a person speaks")
            page.goto(f"/#/{route}")
            expect(page.locator("main .name").last).to_have_text(name)
            expect(page.locator("main img")).to_have_count(0)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, route
