from playwright.sync_api import expect

from tests.clips import clip
from tests.web.steps import answer, choose, match_in, press, saved, title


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


def test_a_regular_is_named_without_a_clip(client, page):
    for take, speaker in enumerate((0, 0, 1)):
        client.add(clip(speaker, take), name=f"show {take}")
    page.goto("/#/regulars")
    expect(page.locator(".person")).to_contain_text("2 recordings")
    press(page, "This is…")
    answer(page, "Save", "host")
    assert {sample.name for sample in client.speaker("host").samples} == {"show 0", "show 1"}
