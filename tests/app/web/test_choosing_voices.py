"""The search is for the person whom the user means, and the player plays that person."""

import io

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from tests.app.web.steps import choose, drag, listen, match_in, matches, press
from tests.clips import clip, programme
from tests.processes import eventually
from voxseek.audio.synthetic import utterance, wav_bytes

RATE = 16000


@pytest.fixture
def both(client):
    """A clip in which the speaker of `first` is followed by that of `second`, who talks more."""
    client.add(clip(0), name="first", metadata={"kind": "solo"})
    client.add(clip(1), name="second", metadata={"kind": "solo"})
    return programme((0, 8), (1, 12))


def found(page, name):
    expect(matches(page).locator("h3")).to_have_text([name])


def test_a_drag_from_the_left_end_or_one_click_chooses_the_voice(both, page):
    choose(page, "Choose a clip", {"both.wav": both})
    found(page, "second")
    press(page, "Search for Voice 2")
    found(page, "first")
    press(page, "Search for Voice 1")
    found(page, "second")

    drag(page, 0.002, 0.35)
    expect(page.get_by_label("From", exact=True)).to_have_value("0:00.0")
    expect(page.get_by_label("To", exact=True)).to_have_value("0:07.0")
    expect(page.get_by_text("The hits below are for the earlier selection")).to_be_visible()
    page.get_by_label("Matches only").check()
    found(page, "first")
    expect(page.get_by_text("The hits below are for the earlier selection")).to_be_hidden()

    page.reload()
    choose(page, "Choose a clip", {"both.wav": both})
    expect(page.get_by_label("To", exact=True)).to_have_value("0:07.0")
    found(page, "first")

    matches(page).get_by_role("link", name="kind solo").click()
    expect(page.get_by_role("button", name="Remove the filter kind: solo")).to_be_visible()
    matches(page).get_by_role("link", name="More like this").click()
    expect(page.get_by_role("heading", name="Voice 1")).to_be_visible()
    expect(page.get_by_role("button", name="Remove the filter kind: solo")).to_be_visible()
    expect(page.get_by_label("Matches only")).to_be_checked()


def test_a_clip_that_the_browser_cannot_decode_is_drawn_and_played(both, page):
    samples, aiff = soundfile.read(io.BytesIO(both))[0], io.BytesIO()
    soundfile.write(aiff, samples, RATE, format="AIFF")
    choose(page, "Choose a clip", {"both.aiff": aiff.getvalue()})
    page.get_by_label("To", exact=True).fill("7")
    press(page, "Search the selection")
    found(page, "first")
    listen(page)
    press(page, "Play")
    np.testing.assert_allclose(
        eventually(lambda: page.evaluate("played[0]?.opening")), samples[:RATE], atol=1e-3
    )


def test_a_long_clip_starts_with_its_first_ten_minutes(both, page):
    long = io.BytesIO()
    parts = [utterance(0, 10, seed=7), np.zeros(610 * RATE), utterance(1, 10, seed=7)]
    soundfile.write(long, np.concatenate(parts), RATE, format="FLAC")
    choose(page, "Choose a clip", {"long.flac": long.getvalue()})
    expect(page.get_by_text("it used 0:00 to 10:00")).to_be_visible()
    found(page, "first")
    page.get_by_label("From", exact=True).fill("10:15")
    press(page, "Search the selection")
    found(page, "second")


def test_a_part_of_a_recording_can_be_chosen_anew(both, client, page):
    page.goto(f"/#/search?recording={client.add(both).id}&start=9&end=19&meta.kind=solo")
    found(page, "second")
    drag(page, 0.05, 0.35)
    press(page, "Search the selection")
    found(page, "first")


def test_the_player_keeps_to_the_turns_of_the_voice(client, page):
    client.enrol("host", clip(0))
    pause = np.zeros(RATE, np.float32)
    said = [
        utterance(0, 4, seed=1),
        pause,
        utterance(0, 4, seed=2),
        utterance(1, 10),
        utterance(0, 6, seed=3),
    ]
    client.add(wav_bytes(np.concatenate([*said, utterance(1, 8, seed=1)])), name="talk")
    last = client.search(speaker="host").hits[0].segments[-1]
    page.goto("/#/search?speaker=host")
    hit, player = match_in(page, "talk"), page.get_by_role("region", name="Player")
    expect(hit.locator(".turn")).to_have_count(2)
    listen(page)
    press(hit, "Play talk")
    eventually(lambda: page.evaluate("played.length") == 2)
    assert page.evaluate("played.map((piece) => piece.seconds)") == pytest.approx([9, 6], abs=1.2)

    hit.locator(".turn").last.click()
    expect(player).to_contain_text("Turn 2 of 2")
    expect(player.get_by_role("button", name="Next turn")).to_be_disabled()
    press(hit, "Save an excerpt")
    offered = [page.get_by_role("dialog").get_by_label(edge).input_value() for edge in ("From", "To")]
    assert [float(time.removeprefix("0:")) for time in offered] == pytest.approx([19, last.end], abs=1)
    page.keyboard.press("Escape")
    player.get_by_label("Position").fill("12")
    expect(player).to_contain_text("Not this voice")
