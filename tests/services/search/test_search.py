import io
import shutil

import numpy as np
import pytest
import soundfile

from tests.clips import clip, programme
from tests.services.conftest import names, voice_of
from voxseek import Archive
from voxseek.audio.synthetic import utterance, wav_bytes
from voxseek.errors import InvalidInput, InvalidModel, NotEnoughSpeech
from voxseek.services.search import clips

OWN = {"1-0", "1-1", "1-2"}


def test_every_kind_of_query_finds_the_speaker_first(filled):
    voice = voice_of(filled, "1-0")
    recording = filled.search(voice=voice).hits[0].recording_id
    results = [
        filled.search(clip(1, 9)),
        filled.search(clip(1, 9), exhaustive=True),
        filled.search(voice=voice),
        filled.search(filled.voice_model(voice)),
        filled.search(recording=recording),
        filled.search(recording=recording, start=1, end=9),
    ]
    for result in results:
        assert set(names(result)[:3]) == OWN
        assert (result.searched, result.engines) == (15, ["ace"])
        assert [hit.score for hit in result.hits] == sorted((hit.score for hit in result.hits), reverse=True)
        assert [hit.match for hit in result.hits] == [hit.expected_false <= 0.1 for hit in result.hits]
    assert results[2].hits == results[3].hits


def test_a_clip_is_diarized_again_only_when_its_sound_or_part_changes(filled, tmp_path, monkeypatch):
    calls, real, path = [], clips.find_voices, tmp_path / "clip.wav"
    monkeypatch.setattr(clips, "find_voices", lambda *args, **more: calls.append(1) or real(*args, **more))
    path.write_bytes(clip(1, 9))
    first = filled.search(path)
    assert names(filled.search(path, limit=1, metadata={"show": "news"})) == ["1-0"]
    assert (filled.search(path).hits, len(calls)) == (first.hits, 1)
    assert filled.search(path, end=4).speech_seconds < first.speech_seconds
    path.write_bytes(clip(2, 9))
    assert set(names(filled.search(path))[:3]) == {"2-0", "2-1", "2-2"}
    for number in range(8):
        filled.search(path, end=2 + number / 10)
    filled.search(path)
    assert len(calls) == 12


def test_filters_apply_before_the_limit_and_follow_changes(filled):
    assert names(filled.search(clip(1, 9), limit=1, metadata={"show": "news"})) == ["1-0"]
    assert names(filled.search(clip(1, 9), limit=1, after="2021-06-01", before="2022-06-01")) == ["1-1"]
    assert names(filled.search(clip(1, 9), hit_channel=1)) == []
    moved = filled.search(clip(1, 9), metadata={"show": "news"}).hits[0].recording_id
    assert names(filled.search(clip(2, 9), hit_recording=moved)) == ["1-0"]
    filled.update(moved, metadata={"show": "talk"}, recorded_at="1999-01-01")
    filled.add(clip(1, 3), name="1-3", metadata={"show": "news"})
    news = filled.search(clip(1, 9), metadata={"show": "news"})
    assert (names(news)[0], news.searched, "1-0" in names(news)) == ("1-3", 5, False)
    assert names(filled.search(clip(1, 9), before="2000-01-01")) == ["1-0"]


def test_pages_join_up_and_matches_only_cuts_the_list(filled):
    whole = filled.search(clip(1, 9), limit=15)
    first, second = (filled.search(clip(1, 9), limit=8, offset=offset) for offset in (0, 8))
    assert (first.hits + second.hits, first.next_offset, second.next_offset) == (whole.hits, 8, None)
    tolerance = whole.hits[2].expected_false
    assert (
        filled.search(clip(1, 9), matches_only=True, max_false=tolerance).hits[-1].name == whole.hits[2].name
    )


def test_a_clip_of_several_people_uses_who_talks_most(filled):
    talk = programme((3, 10), (1, 25))
    result = filled.search(talk)
    assert set(names(result)[:3]) == OWN
    assert result.query.voices == 2
    assert result.query.segments[0].start == pytest.approx(10, abs=1.5)
    assert "2 voices" in result.notices[0]
    assert names(filled.search(talk, end=9))[0].startswith("3-")


def test_hits_say_where_and_group_by_recording(archive):
    stereo = np.stack([utterance(0, 20, seed=1), np.r_[utterance(2, 10), utterance(1, 10)]])
    archive.add(wav_bytes(stereo), name="call")
    result = archive.search(clip(1, 9))
    assert (len(result.hits), result.hits[0].channel) == (3, 1)
    assert result.hits[0].segments[0].start == pytest.approx(10, abs=1.5)
    (grouped,) = archive.search(clip(1, 9), group="recording").hits
    assert [hit.voice_id for hit in (grouped, *grouped.other_voices)] == [hit.voice_id for hit in result.hits]
    assert archive.search(wav_bytes(stereo), channel=0).hits[0].channel == 0


def test_a_recoded_rebroadcast_folds_into_one_hit(filled):
    again = io.BytesIO()
    soundfile.write(again, 0.4 * np.r_[np.zeros(52345), utterance(1, 10, seed=0)], 16000, format="MP3")
    filled.add(again.getvalue(), name="repeat")
    hits = filled.search(clip(1, 9)).hits
    folded = [{hit.name, *(airing.name for airing in hit.airings)} for hit in hits if hit.airings]
    assert (len(hits), folded) == (15, [{"1-0", "repeat"}])
    assert len(filled.search(clip(1, 9), fold=False).hits) == 16


def test_another_process_sees_additions_and_erasures_at_once(filled, database):
    with Archive(filled.settings.data, database=database) as other:
        erased = other.search(clip(1, 9)).hits[0]
        filled.erase(erased.recording_id)
        assert erased.name not in names(other.search(clip(1, 9)))
        filled.add(clip(7), name="newcomer")  # It takes the freed slot.
        assert names(other.search(clip(7, 1)))[0] == "newcomer"
        followed = other.search(clip(1, 9))
    filled.close()
    shutil.rmtree(filled.settings.data / "cache")
    assert filled.search(clip(1, 9)).hits == followed.hits


def test_a_database_put_back_from_a_copy_is_not_searched_through_the_newer_cache(tmp_path):
    with Archive(tmp_path) as archive:
        first = archive.add(clip(0), name="kept")
    shutil.copy(tmp_path / "voxseek.db", tmp_path / "copy")
    with Archive(tmp_path) as archive:
        archive.search(clip(0))
        archive.erase(first.id)
        archive.add(clip(1))
        archive.search(clip(0))
    shutil.copy(tmp_path / "copy", tmp_path / "voxseek.db")
    with Archive(tmp_path) as archive:
        assert names(archive.search(clip(0, 1))) == ["kept"]


def test_bad_queries_name_their_cause(archive):
    assert archive.search(clip(0)).hits == []
    model = archive.voice_model(archive.add(clip(0)).voices[0].id)
    for error, cause, audio, options in [
        (NotEnoughSpeech, "silent", wav_bytes(np.zeros(80000, np.float32)), {}),
        (NotEnoughSpeech, "too short", wav_bytes(utterance(0, 2)[:4000]), {}),
        (InvalidInput, "exactly one", clip(0), {"voice": "v"}),
        (InvalidInput, "no channel 1", clip(0), {"channel": 1}),
        (InvalidInput, "after start", clip(0), {"start": 5, "end": 2}),
        (InvalidInput, "limt", clip(0), {"limt": 5}),
        (InvalidInput, "no method", clip(0), {"method": "events"}),
        (InvalidModel, "damaged", model[:-20], {}),
        (InvalidModel, "made with model", model.replace(b'"model":"', b'"model":"0'), {}),
    ]:
        with pytest.raises(error, match=cause):
            archive.search(audio, **options)


def test_two_clips_are_compared_without_an_archive(tmp_path):
    archive = Archive(tmp_path / "none")
    same, different = archive.compare(clip(0), clip(0, 1)), archive.compare(clip(0), clip(1))
    assert same.match
    assert same.score > different.score
    assert archive.compare(clip(0, 1), clip(0)).score == same.score
    assert not (tmp_path / "none").exists()
