import json

import pytest
from playwright.sync_api import expect

from tests.app.web.steps import answer, drag, listen, press
from tests.services.turns.test_corrections import SHOW, TRUTH
from tests.transcripts import srt

WORDS = srt((1, 9, "Good evening, <Zoë> &lt;b&gt;."), (11, 19, "The café is shut."), (21, 29, "Which café?"))


@pytest.fixture
def rows(page, client):
    client.add(SHOW, id="show", name="show")
    client.replace_turns("show", TRUTH, names=True)
    page.goto("/#/recording/show")
    return page.get_by_role("list", name="Turns").get_by_role("listitem")


def upload(page, button, content, *boxes):
    press(page, button)
    for box in boxes:
        page.get_by_label(box).check()
    page.get_by_label("File").set_input_files({"name": "x", "mimeType": "text/plain", "buffer": content})
    press(page.get_by_role("dialog"), "Upload")


def test_words_are_uploaded_played_and_erased(page, rows):
    upload(page, "Upload a transcript…", b"nonsense")
    expect(page.get_by_role("dialog")).to_contain_text("no cues")
    press(page, "Cancel")
    upload(page, "Upload a transcript…", WORDS)
    expect(rows.first).to_contain_text("<b>.")
    listen(page)
    page.get_by_text("The café is shut.").click()
    page.wait_for_function("() => window.played.length")
    expect(page.locator(".now")).to_contain_text("The café is shut.")
    page.get_by_label("Find a name or words").fill("CAFE")
    expect(rows.locator("strong")).to_have_text(["B", "A"])
    press(page, "Erase the transcript…")
    answer(page, "Erase")
    expect(rows).to_have_count(0)


def test_turns_are_given_away_joined_and_found_again(page, rows, client):
    press(page, "Correct the turn at 0:20\u20130:30")
    page.get_by_label("Give it to").select_option("new")
    page.get_by_role("dialog").get_by_label("From", exact=True).fill("0:25")
    answer(page, "Save")
    expect(rows).to_have_count(5)
    assert [turn.start for turn in client.turns("show").turns] == [0, 10, 20, 25, 30]

    press(page, "Join voices…")
    for name in ("A (15 s)", "(5 s)"):
        page.get_by_role("checkbox", name=name).check()
    answer(page, "Join")
    expect(rows.locator("strong")).to_have_text(list("ABAC"))

    page.evaluate("scrollTo(0, 0)")
    drag(page, 0.7, 0.95)
    press(page, "Give it to…")
    page.get_by_label("Give it to").select_option("nobody")
    page.get_by_role("dialog").get_by_label("To", exact=True).fill("40")
    answer(page, "Save")
    expect(rows.locator("strong")).to_have_text(list("ABA"))

    client.forget("B")
    press(page, "How many people…")
    page.get_by_label("People", exact=True).fill("1")
    answer(page, "Find the turns")
    expect(page.get_by_role("heading", name="1 voice")).to_be_visible()
    press(page, "Reset…")
    answer(page, "Reset")
    expect(page.get_by_role("heading", name="voices")).to_be_visible()


def test_many_turns_come_in_pages(page, rows):
    turns = [{"start": n / 8, "end": (n + 1) / 8, "speaker": "AB"[n % 2]} for n in range(250)]
    upload(page, "Upload turns…", json.dumps({"turns": turns}).encode(), "Its labels are")
    expect(page.get_by_role("heading", name="250 turns")).to_be_visible()
    expect(rows).to_have_count(100)
    page.get_by_label("Turns from").select_option("2")
    page.reload()
    expect(rows).to_have_count(50)


def test_a_search_finds_where_the_person_says_words(page, rows, client):
    client.set_transcript("show", WORDS)
    page.goto("/#/search?speaker=A")
    quotes = page.locator(".hit").first.locator(".quotes li")
    expect(quotes).to_have_count(2)
    page.get_by_label("Says these words").fill("which cafe")
    page.keyboard.press("Enter")
    expect(quotes).to_have_text(["0:20Which café?"])
    page.get_by_label("Says these words").fill("weather")
    press(page, "Find")
    expect(page.get_by_text("No hit has these words")).to_be_visible()
