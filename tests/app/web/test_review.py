from playwright.sync_api import expect

from tests.app.web.steps import answer, listen, press
from tests.clips import clip
from tests.processes import eventually


def test_doubtful_voices_are_answered_by_keyboard(client, page):
    client.enrol("host", voice=client.add(clip(0)).voices[0].id)
    for take in (1, 2):  # Only one voice of a channel gets the name, which leaves the other in doubt.
        client.replace_turns(client.add(clip(0, take, seconds=24)).id, b"0\t12\tone\n12\t24\tother\n")
    first, second = (voice.voice_id for voice in client.review().voices)
    page.goto("/#/review")
    expect(page.get_by_role("heading", name="Is this host?")).to_be_visible()
    listen(page)
    page.keyboard.press("n")
    eventually(lambda: page.evaluate("played.length"))
    assert [one.voice_id for one in client.speaker("host").rejections] == [first]
    page.keyboard.press("y")
    expect(page.locator("[aria-busy]")).to_have_count(0)
    assert client.speaker("host").samples[-1].voice_id == second
    page.keyboard.press("u")
    expect(page.locator("[aria-busy]")).to_have_count(0)
    assert len(client.speaker("host").samples) == 1
    eventually(lambda: page.keyboard.press("s") or page.get_by_text("Nothing is in doubt").is_visible())


def test_a_suggested_name_is_shown_and_confirmed_everywhere(client, page):
    added = [client.add(clip(0, take)) for take in range(3)]
    client.enrol("host", voice=added[0].voices[0].id)
    page.goto(f"/#/recording/{added[1].id}")
    expect(page.locator(".lane .guess")).to_have_text("Suggested: host")
    page.goto("/#/regulars")
    press(page, "Confirm all")
    answer(page, "Confirm")
    eventually(lambda: len(client.speaker("host").samples) == 3)
