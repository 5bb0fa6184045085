import pysubs2
import pytest

from tests.clips import clip
from tests.postgres import new_database
from tests.services.admin.test_compaction import names_in_files
from tests.services.turns.test_corrections import SHOW, rttm
from tests.transcripts import srt, whisper
from voxseek import Archive
from voxseek.errors import InvalidInput, NotFound

WORDS = srt(
    (0, 5, "Good evening from the"),
    (5, 10, "Café Müller."),
    (10, 20, "The budget is NOT cut. 今天天气很好"),
    (20, 30, "The budget, then."),
    (30, 40, "สวัสดีครับ"),
)


@pytest.fixture
def voices(archive):
    archive.add(SHOW, id="show")
    turns = archive.replace_turns("show", rttm(("A", 0, 10), ("B", 10, 20), ("A", 20, 30), ("C", 30, 40)))
    archive.set_transcript("show", WORDS)
    return list(dict.fromkeys(turn.voice_id for turn in turns.turns))


def where(archive, text, **options):
    hits = archive.search(clip(0, 9), text=text, max_false=1000, **options).hits  # Anyone matches.
    return sorted([segment.start for segment in hit.segments] for hit in hits)


def texts(archive):
    return [turn.text for turn in archive.turns("show").turns]


def test_a_search_keeps_the_voices_and_segments_that_say_the_words(archive, voices):
    for text, starts in {
        "from the CAFE muller": [[0]],
        "budget": [[10], [20]],
        "the": [[0, 20], [10]],
        "Müller the budget": [],  # Two people say that.
        "budge": [],
        "evening good": [],
        "天气": [[10]],
        "气天": [],
        "ครับ": [[30]],
        'is NOT "cut*': [[10]],
        "budget OR evening": [],
        "budget' | 'good\\": [],
    }.items():
        assert where(archive, text) == starts, text
    hit = archive.search(voice=voices[0], text="budget").hits[0]
    assert (hit.voice_id, hit.seconds, hit.segments[0].text) == (voices[0], 10, "The budget, then.")
    assert archive.search(voice=voices[0]).hits[0].segments[0].text == "Good evening from the Café Müller."
    with pytest.raises(InvalidInput, match="letter"):
        where(archive, "*")


def test_the_words_count_before_the_best_hits_are_chosen(archive, voices):
    for take in range(10):
        archive.add(clip(0, take))
    assert where(archive, "not cut", limit=1) == [[10]]


def test_words_follow_corrections_and_outlive_a_bad_file(archive, voices):
    archive.set_transcript("show", whisper((0, 10, "one two three four five")))
    archive.change_turns("show", start=6, end=10, to=voices[2])
    with pytest.raises(InvalidInput):
        archive.set_transcript("show", b"nonsense")
    assert texts(archive)[:3] == ["one two three", "four five", None]
    assert (where(archive, "four five"), where(archive, "three four"), where(archive, "budget")) == (
        [[6]],
        [],
        [],
    )


@pytest.mark.parametrize("style", ["srt", "vtt"])
def test_subtitles_are_short_and_named(archive, voices, style):
    archive.enrol("Host", voice=voices[0])
    long = "This sentence goes on and on, " * 5 + "and ends. Then another."
    archive.set_transcript("show", srt((0, 10, long)))
    content = archive.export_turns("show", format=style).read().decode()
    cues = pysubs2.SSAFile.from_string(content)
    lines = [cue.plaintext.removeprefix("Host: ").splitlines() for cue in cues]
    assert content.count("Host") == len(cues) > 2
    assert " ".join(line for some in lines for line in some) == long
    assert all(len(some) <= 2 and max(map(len, some)) <= 42 for some in lines)
    assert [cue.start for cue in cues] + [10_000] == [0] + [cue.end for cue in cues]


@pytest.mark.parametrize("how", ["erase", "erase_transcript"])
def test_erasure_leaves_no_word_in_the_files(archive, how):
    def left():
        return names_in_files(archive.services.opener.open().database, rb"ecret(\d+)x")

    # FTS5 leaves out what a token shares with the one before it.
    for number, word in enumerate(["asecret0x", "bsecret1x"]):
        archive.add(clip(number), id=str(number))
        archive.set_transcript(str(number), srt((0, 5, word)))
    assert left() == {0, 1}
    getattr(archive, how)("0")
    archive.compact()
    assert left() == {1}
    assert len(where(archive, "bsecret1x")) == 1
    with pytest.raises(NotFound):
        archive.erase_transcript("0")


def test_a_backup_brings_the_words_to_the_other_database(
    archive, voices, tmp_path, database, postgres_server
):
    archive.backup(tmp_path / "backup.zip")
    with (
        new_database(postgres_server) as url,
        Archive(tmp_path / "other", database=url if "sqlite" in database else None) as other,
    ):
        other.restore(tmp_path / "backup.zip")
        assert texts(other) == texts(archive)
        assert where(other, "cafe") == [[0]]


def test_a_sent_transcript_follows_its_sound_to_another_file(archive, tmp_path):
    (folder := tmp_path / "radio").mkdir()
    (folder / "show.wav").write_bytes(SHOW)
    archive.index(folder)
    words = b"1\n00:00:01,000 --> 00:00:03,000\nGood evening\n"
    archive.set_transcript(archive.recordings().recordings[0].id, words)
    (folder / "show.wav").write_bytes(clip(5))
    archive.index(folder)
    (folder / "whole.wav").write_bytes(SHOW)
    archive.index(folder)
    assert [hit.name for hit in archive.search(clip(0, 9), text="good evening").hits] == ["whole.wav"]
    assert archive.search(clip(3, 9), text="good evening").hits == [], "Someone else says it."
