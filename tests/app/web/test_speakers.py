import io

import pytest
import soundfile
from playwright.sync_api import expect

from tests.app.web.steps import answer, choose, listen, match_in, press, saved, title
from tests.clips import clip
from tests.processes import eventually


def test_a_speaker_from_enrolment_to_being_forgotten(client, page, tmp_path):
    client.add(clip(0, 2), name="interview")
    client.enrol("presenter", clip(0, 3))
    (tmp_path / "host.wav").write_bytes(clip(0))
    page.goto("/#/speakers")
    press(page, "Enrol a speaker")
    page.get_by_label("Clips").set_input_files(tmp_path / "host.wav")
    answer(page, "Enrol", "hots")
    press(page, "Rename")
    answer(page, "Rename", "host")
    expect(title(page)).to_have_text("host")

    choose(page, "Choose clips", {"stranger.wav": clip(3)})
    expect(page.get_by_text("stranger.wav: This sample does not sound like the others.")).to_be_visible()
    expect(page.get_by_text("2 samples")).to_be_visible()
    press(page, "Remove stranger.wav")
    answer(page, "Erase")
    expect(page.get_by_text("1 sample", exact=True)).to_be_visible()

    filename, model = saved(page, lambda: press(page, "Download model"))
    page.goto("/#/search")
    choose(page, "Choose a clip", {filename: model})
    expect(match_in(page, "interview")).to_be_visible()

    page.goto("/#/speaker/host")
    press(page, "Merge")
    answer(page, "Merge", "presenter")
    expect(title(page)).to_have_text("presenter")
    with page.expect_response(lambda response: response.request.method == "PATCH"):
        page.get_by_label("Ignore").check()
    (merged,) = client.speakers().speakers
    assert (len(merged.samples), merged.ignored) == (2, True)
    press(page, "Forget")
    answer(page, "Forget")
    expect(page.get_by_text("Nobody has a name yet")).to_be_visible()


def test_an_alert_arrives_on_the_open_page(client, page):
    client.enrol("guest", clip(0))
    page.goto("/#/speaker/guest")
    with page.expect_response(lambda response: response.request.method == "PATCH"):
        page.get_by_label("Watch").select_option(label="Eager: a false alarm a day")
    page.get_by_role("link", name="Alerts").click()
    expect(page.get_by_text("No alerts")).to_be_visible()
    client.add(clip(0, 1), name="late news")
    expect(page.locator(".hit .name")).to_have_text("late news")
    press(page, "That is them")
    expect(page.get_by_text("Confirmed")).to_be_visible()
    assert len(client.speaker("guest").samples) == 2


def test_many_speakers_are_searched_and_paged_but_never_fetched_whole(client, page):
    voice = client.add(clip(0), name="interview").voices[0].id
    for name in [*(f"guest {number}" for number in range(104)), "Guest"]:
        client.enrol(name, voice=voice)
    asked = []
    page.on("request", lambda request: "/v1/speakers?" in request.url and asked.append(request.url))
    page.goto("/#/speakers")
    rows = page.locator(".row .name")
    expect(rows).to_have_count(100)
    assert len(asked) == 1
    press(page, "Show more")
    expect(rows).to_have_count(105)
    page.get_by_label("Find by name").fill("ST 10")
    expect(rows).to_have_text([f"guest {number}" for number in (10, 100, 101, 102, 103)])
    page.get_by_label("Find by name").fill("%")
    expect(page.get_by_text("No name holds that")).to_be_visible()

    page.goto("/#/search")
    page.get_by_label("A speaker's name").fill("t 103")
    expect(page.locator("datalist option")).to_have_count(1)
    page.get_by_label("A speaker's name").fill("guest")  # Every name holds it, and the last is it.
    page.keyboard.press("Enter")
    expect(match_in(page, "interview")).to_be_visible()
    assert page.url.endswith("speaker=Guest")


def test_an_enrolled_clip_is_played(client, page):
    sample = client.enrol("host", clip(0), title="portrait").sample
    speech, _ = soundfile.read(io.BytesIO(client.sample_audio("host", sample.id)), frames=16000)
    page.goto("/#/speaker/host")
    listen(page)
    press(page, "Play portrait")
    opening = eventually(lambda: page.evaluate("played[0]?.opening"))
    assert opening == pytest.approx(speech, abs=1e-3)


def test_a_lapsed_watch_shows_until_there_is_a_sample(client, page):
    client.enrol("guest", voice=client.add(clip(0), id="tape").voices[0].id)
    client.update_speaker("guest", watch=1)
    client.erase("tape")
    page.goto("/#/speakers")
    expect(page.locator(".row")).to_contain_text("Watch lapsed")
    page.goto("/#/alerts")
    warning = page.get_by_role("alert").filter(has_text="No alert can come")
    warning.get_by_role("link", name="guest").click()
    expect(title(page)).to_have_text("guest")
    expect(warning).to_be_visible()
    choose(page, "Choose clips", {"guest.wav": clip(0, 1)})
    expect(page.get_by_text("1 sample", exact=True)).to_be_visible()
    expect(warning).to_have_count(0)
