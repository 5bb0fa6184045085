"""A name that a user gave a voice overrules its score."""

from tests.clips import clip, programme
from tests.services.conftest import names, voice_of
from voxseek import Archive


def test_a_confirmed_voice_always_matches(filled):
    for name in ("1-0", "1-1", "4-0"):
        filled.enrol("host", voice=voice_of(filled, name))
    result = filled.search(speaker="host", matches_only=True, max_false=1e-30)
    assert set(names(result)) == {"1-0", "1-1", "4-0"}
    assert all(hit.match and hit.expected_false == 0 for hit in result.hits)
    assert names(filled.search(speaker="host", limit=4))[3] == "1-2"
    assert filled.search(speaker="host").searched == 15


def test_a_voice_confirmed_as_someone_else_never_matches(filled):
    filled.enrol("host", clip(1, 9))
    assert "1-0" in names(filled.search(speaker="host", matches_only=True))
    twin = filled.enrol("twin", voice=voice_of(filled, "1-0")).sample
    filled.add(clip(1, 0), name="repeat")
    assert not {"1-0", "repeat"} & set(names(filled.search(speaker="host", max_false=100)))
    assert "1-0" not in names(filled.search(speaker="host", fold=False))

    (voice,) = filled.identify(recording=twin.recording_id).voices
    assert voice.speaker == "twin"
    assert [(one.name, one.match) for one in voice.candidates] == [("twin", True), ("host", False)]


def test_compare_finds_the_person_who_talks_less(tmp_path):
    archive, call = Archive(tmp_path / "none"), programme((3, 25), (1, 10))
    found = archive.compare(clip(1, 9), call)
    assert found.match and "second clip holds 2 voices" in found.notices[0]
    assert found.speech_seconds[1] < 12 and "one microphone" in found.notices[1]
    assert archive.compare(call, clip(1, 9)).score == found.score
    other = archive.compare(clip(2, 9), call)
    assert not other.match and not other.undecided
