import io

import pytest
import soundfile
from playwright.sync_api import expect

from tests.app.web.conftest import chromium_only
from tests.app.web.steps import answer, drop, match_in, press, title
from tests.clips import clip
from tests.processes import eventually
from voxseek.audio.synthetic import utterance


@chromium_only
def test_a_folder_is_indexed_and_what_is_refused_is_explained(client, page, tmp_path):
    folder = tmp_path / "tapes"
    (folder / "1998").mkdir(parents=True)
    (folder / "1998" / "side a.wav").write_bytes(clip(0))
    (folder / "notes.txt").write_text("not audio\n" * 50)
    (folder / ".DS_Store").write_bytes(bytes(100))
    page.goto("/#/recordings")
    page.get_by_text("Label the next uploads").click()
    press(page, "Add a label")
    page.get_by_label("Label", exact=True).fill("box")
    page.get_by_label("Value").fill("12")
    page.locator("input[webkitdirectory]").set_input_files(folder)
    expect(page.get_by_text("2 files: 1 indexed, 1 refused")).to_be_visible()
    expect(page.locator(".refused .name")).to_have_text("tapes/notes.txt")
    expect(page.locator(".refused .muted")).to_contain_text("audio")
    (recording,) = client.recordings().recordings
    assert (recording.name, recording.metadata) == ("tapes/1998/side a.wav", {"box": "12"})
    expect(page.get_by_role("list", name="Recordings")).to_contain_text("side a.wav")
    page.get_by_label("Find by name").fill("side b")
    expect(page.get_by_text("No recording passes the filters")).to_be_visible()


def test_files_indexed_in_place_show_their_folders(site, page, tmp_path):
    for take, year in enumerate(("2023", "2024"), 30):  # The shared archive remembers what it erased.
        (tmp_path / "news" / year).mkdir(parents=True)
        (tmp_path / "news" / year / "0531.wav").write_bytes(clip(0, take))
    site.archive.index(tmp_path / "news")
    site.archive.enrol("host", clip(0, 2))
    for address, heading in (("/#/recordings", "Recordings"), ("/#/search?speaker=host", "host")):
        page.goto(address)
        expect(title(page)).to_have_text(heading)
        for year in ("2023", "2024"):
            expect(page.get_by_text(f"In news/{year}")).to_be_visible()


def test_a_dropped_file_waits_while_the_service_is_busy(client, page):
    busy = {"status": 429, "headers": {"Retry-After": "1"}, "json": {"detail": "Busy."}}
    page.route("**/v1/recordings?name=*", lambda route: route.fulfill(**busy), times=1)
    page.goto("/#/recording/")  # A link that was cut off leads to the list.
    expect(title(page)).to_have_text("Recordings")
    with page.expect_response(lambda response: response.status == 429):
        drop(page.locator(".drop"), clip(0, seconds=3))
    expect(page.get_by_text("1 file: 1 indexed")).to_be_visible()
    assert [recording.name for recording in client.recordings().recordings] == ["dropped.wav"]


def test_a_recording_is_identified_edited_and_erased(client, page):
    client.enrol("host", clip(0, 1))
    labels = {"old": "1", "kept": "two\nlines"}
    recording = client.add(clip(0), name="tape", recorded_at="2024-05-02T14:30", metadata=labels)
    page.goto(f"/#/recording/{recording.id}")
    press(page, "Identify the voices")
    press(page, "This is host")
    expect(page.locator(".lane .name")).to_have_text("host")

    press(page, "Edit")
    old = page.locator(".pair").filter(has=page.locator("[value=old]"))
    press(old, "Remove this label")
    answer(page, "Save", "interview")
    expect(title(page)).to_have_text("interview")
    edited = client.recording(recording.id)
    assert (edited.metadata, edited.recorded_at) == ({"kept": "two\nlines"}, recording.recorded_at)
    assert edited.voices[0].speaker == "host"

    press(page, "Edit")
    page.get_by_label("Recorded on").fill("")
    answer(page, "Save")
    assert client.recording(recording.id).recorded_at is None

    press(page, "Erase")
    answer(page, "Cancel")
    assert client.recordings().recordings
    press(page, "Erase")
    answer(page, "Erase")
    expect(page.get_by_text("No recordings yet")).to_be_visible()


def test_a_failed_recording_shows_its_cause_and_is_retried(client, page):
    flac = io.BytesIO()
    soundfile.write(flac, utterance(0, 3), 16000, format="FLAC")
    client.add(flac.getvalue()[:200], name="cut off", wait=False)
    (failed,) = eventually(lambda: client.recordings(status="failed").recordings)
    page.get_by_role("link", name="Failed").click()
    expect(page.locator(".remark")).to_have_text(failed.error)
    press(page, "Retry all")
    expect(page.get_by_text("1 recording queued again.")).to_be_visible()
    eventually(lambda: client.recording(failed.id).status == "failed")
    page.reload()
    press(page, "Erase cut off")
    answer(page, "Erase")
    expect(page.get_by_text("Nothing has failed")).to_be_visible()


@chromium_only
def test_a_folder_is_dragged_in(client, page, tmp_path):
    (tmp_path / "tapes" / "1998").mkdir(parents=True)
    (tmp_path / "tapes" / "1998" / "side a.wav").write_bytes(clip(0))
    (tmp_path / "tapes" / ".DS_Store").write_bytes(bytes(100))
    (tmp_path / "loose.wav").write_bytes(clip(1))
    page.goto("/#/recordings")
    zone = page.locator(".drop").bounding_box()
    dragged = {"items": [], "files": list(map(str, tmp_path.iterdir())), "dragOperationsMask": 1}
    # Only the browser's own drag carries folders; a scripted event has none.
    devtools = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        event = {"type": step, "x": zone["x"] + 20, "y": zone["y"] + 20, "data": dragged}
        devtools.send("Input.dispatchDragEvent", event)
    expect(page.get_by_text("2 files: 2 indexed")).to_be_visible()
    assert {one.name for one in client.recordings().recordings} == {"loose.wav", "tapes/1998/side a.wav"}


def test_recordings_are_paged_newest_first(client, page):
    for number in range(52):
        client.add(clip(0, seconds=1), name=f"tape {number}", wait=False)
    page.goto("/#/recordings")
    names = page.locator(".row .name")
    expect(names).to_have_text([f"tape {number}" for number in range(51, 1, -1)])
    page.get_by_role("link", name="Older").click()
    expect(names).to_have_text(["tape 1", "tape 0"])
    page.get_by_role("link", name="Newest").click()
    expect(names).to_have_count(50)


def test_damage_is_shaded_where_it_is(client, page):
    flac = io.BytesIO()
    soundfile.write(flac, utterance(0, 20), 16000, format="FLAC")
    content = bytearray(flac.getvalue())
    tenth = len(content) // 10
    content[5 * tenth : 6 * tenth] = bytes(tenth)
    recording = client.add(bytes(content))
    (lost,) = recording.damage
    page.goto(f"/#/recording/{recording.id}")
    expect(page.get_by_text("The file is damaged")).to_be_visible()
    whole, shade = (page.locator(part).bounding_box() for part in (".damage", ".damage path"))
    seconds = [20 * pixels / whole["width"] for pixels in (shade["x"] - whole["x"], shade["width"])]
    assert seconds == pytest.approx([lost.start, lost.end - lost.start], abs=0.1)


def test_offline_audio_is_found_and_says_why_it_does_not_play(site, client, page, tmp_path):
    (tmp_path / "tape.wav").write_bytes(clip(0))
    site.archive.index(tmp_path)
    (tmp_path / "tape.wav").unlink()
    site.archive.index(tmp_path)
    page.goto("/#/recordings")
    expect(page.locator(".row .state")).to_have_text("Offline")
    page.get_by_role("link", name="tape.wav").click()
    expect(page.get_by_text("The file was out of reach")).to_be_visible()
    page.get_by_role("link", name="Find this voice").click()
    press(match_in(page, "tape.wav"), "Play tape.wav")
    expect(page.get_by_text("The recording is offline")).to_be_visible()
