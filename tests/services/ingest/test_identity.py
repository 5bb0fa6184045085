"""A recording is its sound: what its files go through, and what it keeps."""

import io
import shutil
from datetime import UTC, datetime

import av
import numpy as np
import pytest

from tests.clips import clip, programme
from tests.folders import counts, listed, put, tagged
from voxseek.audio.synthetic import utterance, wav_bytes
from voxseek.errors import AudioGone, Conflict

TALK = ((0, 12), (1, 12))


def everything(archive):
    return archive.recordings().recordings


def said(archive):
    """Every name and alert, with the place that it is tied to."""
    samples = [(one.name, sample) for one in archive.speakers().speakers for sample in one.samples]
    return samples, archive.feed().alerts


@pytest.fixture
def show(archive, tmp_path):
    """The file of a recording that has a title, a label and two named voices, both watched."""
    path = put(tmp_path.resolve() / "radio" / "show.wav", programme(*TALK))
    archive.index(path.parent)
    (recording,) = everything(archive)
    archive.update(recording.id, name="The debate", metadata={"desk": "2"})
    for name, voice in zip(("Ada", "Bo"), recording.voices, strict=True):
        archive.enrol(name, voice=voice.id)
        archive.update_speaker(name, watch=1e9)
    return path


def test_long_files_that_differ_for_a_moment_are_two_recordings(local, tmp_path):
    for speaker, name in enumerate(("first.wav", "second.wav")):
        samples = np.zeros(600 * 16000, np.float32)
        samples[50 * 16000 : 55 * 16000] = utterance(speaker, 5)
        path = put(tmp_path / "radio" / name, wav_bytes(samples))
        assert counts(local.index(path.parent, wait=False)) == {"new": 1}
        path.unlink()


def test_a_file_is_retagged_and_renamed_in_one_go(archive, show):
    (before,), names = everything(archive), said(archive)
    put(show.with_name("2019 debate.wav"), tagged(show.read_bytes(), "2019-03-04"))
    show.unlink()
    report = archive.index(show.parent, wait=False)
    assert (counts(report), report.queued, report.offline) == ({"moved": 1}, 0, [])
    (after,) = everything(archive)
    assert (after.id, after.name, after.metadata, after.voices) == (
        before.id,
        "The debate",
        {"desk": "2"},
        before.voices,
    )
    assert (after.recorded_at, after.offline, said(archive)) == (
        datetime(2019, 3, 4, tzinfo=UTC),
        False,
        names,
    )


def test_a_library_is_copied_and_the_original_deleted(archive, show):
    (before,), names = everything(archive), said(archive)
    copy = shutil.copytree(show.parent, show.parent.with_name("copy"), copy_function=shutil.copy)
    assert counts(archive.index(copy)) == {"copies": 1}
    assert everything(archive)[0].paths == [str(show), str(copy / "show.wav")]
    shutil.rmtree(show.parent)
    assert archive.excerpt(before.id, end=1), "It plays from the copy before any run."
    assert archive.index(show.parent, copy).offline == []
    (after,) = everything(archive)
    assert (after.path, after.offline, after.voices) == (str(copy / "show.wav"), False, before.voices)
    assert said(archive) == names


def test_a_local_copy_stands_in_while_a_share_is_away(archive, show):
    (before,) = everything(archive)
    local = put(show.parent.with_name("local") / "mine.wav", show.read_bytes())
    away = show.parent.rename(show.parent.with_name("away"))
    archive.index(local.parent)
    assert [one.path for one in everything(archive)] == [str(local)]
    away.rename(show.parent)
    assert counts(archive.index(show.parent)) == {"unchanged": 1}
    assert everything(archive) == [before.model_copy(update={"paths": [str(show), str(local)]})]


@pytest.mark.parametrize("shares", [[0], [0.3], [0.05, 0.4, 0.8], [0.6, 0, 0.02]])
@pytest.mark.parametrize("has_copy", [False, True])
def test_nothing_is_lost_to_a_copy_in_progress(archive, show, shares, has_copy):
    whole = show.read_bytes()
    if has_copy:
        put(show.with_name("z.wav"), whole)
        archive.index(show.parent)
    (before,), names = everything(archive), said(archive)
    for share in [*shares, 1]:
        put(show, whole[: int(share * len(whole))])
        archive.index(show.parent)
    (after,) = everything(archive)
    assert (after.id, after.name, after.voices, after.offline) == (
        before.id,
        "The debate",
        before.voices,
        False,
    )
    assert said(archive)[0] == names[0]
    if not has_copy:
        assert [alert for alert in said(archive)[1] if alert.voice_id] == []


def test_a_name_given_to_half_a_copy_goes_to_the_whole(local, folder):
    whole = put(folder / "talk.wav", programme(*TALK)).read_bytes()
    local.index(folder)
    put(folder / "copy.wav", whole[: len(whole) // 3])
    local.index(folder)
    local.enrol("Ada", voice=listed(local, folder)["copy.wav"].voices[0].id)
    put(folder / "copy.wav", whole)
    local.index(folder)
    named = [
        (voice.speaker, voice.segments[0].start < 5) for voice in listed(local, folder)["talk.wav"].voices
    ]
    assert (len(everything(local)), set(named)) == (4, {("Ada", True), (None, False)})


def test_overwritten_sound_finds_its_names_wherever_it_turns_up(archive, show):
    whole = show.read_bytes()
    put(show, clip(5))
    archive.index(show.parent)
    assert [voice.speaker for voice in everything(archive)[0].voices] == [None]
    kept = put(show.parent.with_name("kept") / "old.wav", whole)
    archive.index(kept.parent)
    returned = everything(archive)[1]
    assert (returned.name, {voice.speaker for voice in returned.voices}) == ("The debate", {"Ada", "Bo"})
    assert [len(archive.speaker(name).samples) for name in ("Ada", "Bo")] == [1, 1]


def test_another_disk_with_the_same_names_costs_no_prints(local, folder):
    local.index(folder)
    before = everything(local)
    card = folder.rename(folder.with_name("first card"))
    folder.mkdir()
    local.index(folder)
    put(folder / "a.wav", clip(5))
    assert counts(local.index(folder)) == {"new": 1}
    shutil.rmtree(folder)
    card.rename(folder)
    assert local.index(folder, wait=False).queued == 0
    assert everything(local)[:3] == before


def test_a_file_that_changes_before_its_turn_gets_no_prints_of_other_sound(local, folder):
    whole = (folder / "a.wav").read_bytes()
    local.index(folder, wait=False)
    put(folder / "a.wav", clip(5, seconds=9))
    local.work()
    put(folder / "a.wav", whole)
    assert local.index(folder).failed == []
    assert listed(local, folder)["a.wav"].seconds == 4


def test_old_times_are_not_played_from_new_sound(local, folder):
    local.index(folder)
    put(folder / "a.wav", clip(5))
    local.index(folder, wait=False)
    with pytest.raises(AudioGone, match="has changed"):
        local.excerpt(listed(local, folder)["a.wav"].id)


@pytest.mark.parametrize(
    ("given", "tag", "year"), [(None, None, None), (None, "2024", 2024), ("1999", "2024", 1999)]
)
def test_a_date_from_tags_goes_with_its_sound(archive, tmp_path, given, tag, year):
    path = put(tmp_path / "radio" / "today.wav", tagged(clip(0, seconds=4), "2001-02-03"))
    archive.index(path)
    if given:
        archive.update(everything(archive)[0].id, recorded_at=f"{given}-01-01")
    put(path, tagged(clip(1, seconds=4), f"{tag}-01-01") if tag else clip(1, seconds=4))
    archive.index(path, wait=False)
    for _ in ("queued", "indexed"):
        assert [one.recorded_at and one.recorded_at.year for one in everything(archive)] == [year]
        archive.work()


def test_an_erased_recording_stays_erased_after_its_path_was_taken(local, folder):
    local.index(folder)
    erased, sound = listed(local, folder)["b.wav"], (folder / "b.wav").read_bytes()
    (folder / "a.wav").replace(folder / "b.wav")
    local.index(folder)
    local.erase(erased.id)
    put(folder / "back.wav", tagged(sound, "2020-01-01"))
    report = local.index(folder)
    assert (counts(report), ["erased" in one.reason for one in report.skipped]) == ({"unchanged": 2}, [True])


def test_a_recording_erased_while_cut_short_does_not_return_whole(archive, show):
    whole = show.read_bytes()
    put(show, whole[: len(whole) // 3])
    archive.index(show.parent)
    archive.erase(everything(archive)[0].id)
    put(show, whole)
    archive.index(show.parent)
    assert everything(archive) == []


def test_new_sound_at_an_erased_path_is_indexed(local, folder):
    local.index(folder)
    local.erase(listed(local, folder)["a.wav"].id)
    put(folder / "a.wav", clip(5, seconds=4))
    assert counts(local.index(folder)) == {"new": 1, "unchanged": 2}


def test_an_upload_is_known_again_after_renaming_and_retagging(archive):
    first = archive.add(clip(0), name="a.wav")
    archive.update(first.id, name="The interview")
    for name in ("a.wav", "The interview"):
        again = archive.add(tagged(clip(0), "2020-01-01"), name=name)
        assert (again.id, again.name) == (first.id, "The interview")
    archive.erase(first.id)
    assert everything(archive) == []


def test_an_id_keeps_its_own_recording_and_says_what_else_has_its_sound(archive):
    first, second = (archive.add(clip(0), id=one, name="a.wav", wait=False) for one in ("one", "two"))
    assert (first.duplicates, second.duplicates, archive.recording("one").duplicates) == (
        [],
        ["one"],
        ["two"],
    )
    archive.update("one", name="Renamed")
    assert archive.add(tagged(clip(0), "2020-01-01"), id="one", name="a.wav", wait=False).name == "Renamed"
    assert archive.add(clip(0), id="one", name="b.wav", wait=False).name == "b.wav"
    with pytest.raises(Conflict):
        archive.add(clip(1), id="one")


@pytest.mark.parametrize("uploaded_first", [True, False])
def test_a_file_that_is_both_uploaded_and_indexed_is_one_recording(local, folder, uploaded_first):
    steps = [lambda: local.add(folder / "a.wav"), lambda: local.index(folder)]
    for step in steps if uploaded_first else reversed(steps):
        step()
    both = listed(local, folder)["a.wav"]
    put(folder / "a.wav", clip(5, seconds=9))
    assert counts(local.index(folder)) == {"new": 1, "unchanged": 2}
    kept = local.recording(both.id)
    assert (len(everything(local)), kept.voices, kept.offline) == (4, both.voices, False)
    with av.open(io.BytesIO(local.excerpt(both.id))) as played:
        assert played.duration == 4 * av.time_base


def test_offline_recordings_are_listed_and_their_hits_say_so(archive, folder):
    archive.index(folder)
    (folder / "b.wav").unlink()
    archive.index(folder)
    assert [one.name for one in archive.recordings(offline=True).recordings] == ["b.wav"]
    assert [one.name for one in archive.recordings(offline=False).recordings] == ["a.wav", "c.wav"]
    hits = archive.search(clip(1, seconds=5)).hits
    assert {hit.name: hit.offline for hit in hits} == {"a.wav": False, "b.wav": True, "c.wav": False}
