"""What people do on the page is kept, and a stale page undoes nothing."""

import csv
import io

from playwright.sync_api import expect

from tests.app.web.steps import (
    add_label,
    answer,
    choose,
    holding,
    match_in,
    matches,
    press,
    saved,
    title,
    watched,
)
from tests.clips import clip, programme
from tests.processes import eventually


def refused(page, action, cause):
    dialog = page.get_by_role("dialog")
    press(dialog, action)
    expect(dialog.get_by_role("alert")).to_contain_text(cause)


def test_refused_files_outlive_the_tab_and_are_exported_and_dismissed(site, client, page, tmp_path):
    (tmp_path / "cut.mp4").write_bytes(b"\0\0\0\x18ftypmp42" + bytes(300))
    site.archive.index(tmp_path)
    page.goto("/#/recordings")
    choose(page, "Choose files", {"=notes.wav": b"only words\n" * 50})
    expect(page.get_by_text("1 file: 1 refused")).to_be_visible()
    page.reload()
    page.get_by_role("link", name="Failed 2").click()
    expect(page.locator(".row .name")).to_have_text(["=notes.wav", "cut.mp4"])
    content = saved(page, lambda: press(page, "Export CSV"))[1]
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    assert [row["name"] for row in rows] == ["'=notes.wav", "cut.mp4"]
    assert [row["cause"] for row in rows] == [one.cause for one in client.refusals().refusals]
    press(page, "Dismiss cut.mp4")
    expect(page.locator(".row .name")).to_have_text(["=notes.wav"])
    press(page, "Dismiss all")
    answer(page, "Dismiss all")
    expect(page.get_by_text("Nothing has failed")).to_be_visible()


def test_labels_and_dates_are_checked_in_edit_and_in_filters(client, page):
    recording = client.add(clip(0), name="tape")
    for address, button, date, action in (
        (f"recording/{recording.id}", "Edit", "Recorded on", "Save"),
        ("recordings", "Filters", "Recorded from", "Apply"),
    ):
        page.goto(f"/#/{address}")
        press(page, button)
        dialog = page.get_by_role("dialog")
        add_label(dialog, " show ", " news ")
        add_label(dialog, "show", "sport")
        dialog.get_by_label("Label", exact=True).last.fill("")
        refused(page, action, "“sport” needs a label")
        dialog.get_by_label("Value").last.fill("")
        dialog.get_by_label(date).fill("0024-05-31")
        refused(page, action, "Write the year in full")
        dialog.get_by_label(date).fill("2024-05-31")
        answer(page, action)
    edited = client.recording(recording.id)
    assert (edited.metadata, edited.recorded_at.year) == ({"show": "news"}, 2024)
    expect(page.get_by_role("button", name="Remove the filter show: news")).to_be_visible()
    expect(page.locator(".row .name")).to_have_text("tape")


def test_an_edit_sends_only_what_changed(client, page):
    client.add(clip(0), id="tape", name="old", metadata={"a": "1", "b": "2"})
    page.goto("/#/recording/tape")
    press(page, "Edit")
    page.get_by_label("Recorded on").fill("2024-05-31")
    client.update("tape", name="new", metadata={"a": None, "b": "3", "c": "4"})
    answer(page, "Save")
    edited = client.recording("tape")
    assert (edited.name, edited.metadata, edited.recorded_at.day) == ("new", {"b": "3", "c": "4"}, 31)

    expect(title(page)).to_have_text("new")
    client.erase("tape")
    client.add(clip(1), id="tape")
    press(page, "Erase")
    expect(page.get_by_text("another has taken its place")).to_be_visible()


def test_a_stale_page_neither_revives_nor_misdirects_a_speaker(client, page):
    watched(client, "guest", news=1)
    page.goto("/#/alerts")
    expect(page.get_by_role("button", name="That is them")).to_be_visible()
    page.route("**/v1/feed?*", lambda route: None)  # The page hears no more news.
    client.forget("guest")
    press(page, "That is them")
    expect(page.get_by_text("renamed, merged or forgotten")).to_be_visible()
    assert client.speakers().speakers == []

    client.enrol("host", clip(0))
    page.goto("/#/speaker/host")
    press(page, "Forget")
    client.update_speaker("host", new_name="presenter")
    client.enrol("host", clip(1))
    refused(page, "Forget", "renamed, merged or forgotten")
    assert len(client.speakers().speakers) == 2


def test_an_alert_keeps_its_answer_and_undo_takes_it_back(client, page):
    voices = watched(client, "guest", live=1, repeat=1, twin=2)
    page.goto("/#/alerts")
    live, repeat, twin = (page.locator(".hit").filter(has_text=name) for name in voices)
    client.enrol("brother", voice=voices["twin"])
    press(live, "Not them")
    expect(live).to_contain_text("Rejected")
    expect(repeat).to_contain_text("Rejected with another airing")
    expect(twin).to_contain_text("Named as brother")
    page.reload()
    press(live, "Undo")
    expect(page.get_by_role("button", name="Not them")).to_have_count(2)


def test_cancelling_an_enrolment_leaves_nothing(client, page, tmp_path):
    for take in range(3):
        (tmp_path / f"{take}.wav").write_bytes(clip(0, take))
    page.goto("/#/speakers")
    press(page, "Enrol a speaker")
    page.get_by_label("Clips").set_input_files(sorted(tmp_path.iterdir()))
    page.get_by_label("Name", exact=True).fill("host")
    with holding(page, "**/samples?*") as requests:
        press(page, "Enrol")
        eventually(requests)
        answer(page, "Cancel")
    expect(page.get_by_text("Nothing was enrolled")).to_be_visible()
    assert client.speakers().speakers == []


def test_a_regular_is_named_in_one_request(client, page):
    for take in range(2):
        client.add(clip(0, take))
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    page.goto("/#/regulars")
    press(page, "This is…")
    answer(page, "Save", "host")
    assert (len(sent), len(client.speaker("host").samples)) == (1, 2)


def test_names_in_use_and_repeated_clips_are_pointed_out(client, page, tmp_path):
    client.enrol("Host", clip(0))
    client.enrol("guest", clip(1))
    page.goto("/#/speaker/guest")
    press(page, "Rename")
    page.get_by_label("Name", exact=True).fill("HOST")
    refused(page, "Rename", "There is a speaker named “Host”")
    answer(page, "Cancel")

    (tmp_path / "again.wav").write_bytes(clip(0))
    page.goto("/#/speakers")
    press(page, "Enrol a speaker")
    page.get_by_label("Clips").set_input_files(tmp_path / "again.wav")
    page.get_by_label("Name", exact=True).fill("host")
    refused(page, "Enrol", "Host is known already")
    refused(page, "Add to Host", "again.wav: It is a sample of Host already.")


def test_the_labels_for_uploads_last(client, page):
    client.add(clip(1), name="earlier")
    page.goto("/#/recordings")
    page.get_by_text("Label the next uploads").click()
    add_label(page, "box", "12")
    page.get_by_label("State").select_option("ready")
    page.get_by_role("link", name="earlier").click()
    page.get_by_role("main").get_by_role("link", name="Recordings").click()
    expect(page.get_by_label("Value")).to_be_visible()
    choose(page, "Choose files", {"later.wav": clip(0)})
    expect(page.get_by_text("1 file: 1 indexed")).to_be_visible()
    assert client.recordings(name="later").recordings[0].metadata == {"box": "12"}


def test_the_export_follows_rejections_within_a_recording(client, page):
    client.enrol("host", clip(0))
    client.add(programme((0, 10), (1, 10), (2, 10)), name="panel")
    (top,) = client.search(speaker="host", group="recording").hits
    everyone = [hit.voice_id for hit in (top, *top.other_voices)]
    page.goto("/#/search?speaker=host&group=recording")

    def exported():
        content = saved(page, lambda: press(page, "Export CSV"))[1].decode("utf-8-sig")
        return list(dict.fromkeys(row["voice_id"] for row in csv.DictReader(io.StringIO(content))))

    page.get_by_text("more voices in this recording").click()
    press(page.locator(".hit .hit").first, "Not them")
    expect(page.locator(".rejected")).to_have_count(1)
    assert exported() == [everyone[0], *everyone[2:]]
    press(matches(page).locator(".hit-body").first, "Not them")
    expect(page.locator(".rejected")).to_have_count(2)
    assert exported() == everyone[2:]


def test_losing_the_only_sample_or_merging_an_ignored_speaker_is_announced(client, page):
    recording = client.add(clip(0), name="tape")
    client.enrol("guest", voice=recording.voices[0].id)
    client.update_speaker("guest", watch=1)
    client.enrol("host", clip(1))
    client.update_speaker("host", ignored=True)
    for address, step in (
        ("search?speaker=guest", lambda: press(match_in(page, "tape"), "Not them")),
        ("speaker/guest", lambda: press(page, "Remove tape")),
        (f"recording/{recording.id}", lambda: press(page, "Erase")),
    ):
        page.goto(f"/#/{address}")
        step()
        expect(page.get_by_role("dialog")).to_contain_text("guest has no other sample")
        expect(page.get_by_role("dialog")).to_contain_text("no alert can come")
        answer(page, "Cancel")
    assert len(client.speaker("guest").samples) == 1

    page.goto("/#/speaker/host")
    press(page, "Merge")
    page.get_by_label("Name", exact=True).fill("guest")
    refused(page, "Merge", "the voices of guest stay out of searches too")
    answer(page, "Merge anyway")
    assert client.speaker("guest").ignored
