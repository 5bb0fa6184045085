import numpy as np
import pytest

from tests.clips import clip
from tests.paper.tiny import tiny_model_bytes
from tests.tiny_network import write_network
from voxseek import Archive
from voxseek.audio.synthetic import utterance, wav_bytes
from voxseek.errors import Conflict, InvalidInput, NotFound
from voxseek.neural.segmentation import DEFAULT

SHOW = wav_bytes(np.concatenate([utterance(speaker, 10, seed=n) for n, speaker in enumerate([0, 1, 0, 3])]))


def rttm(*turns):
    return "".join(f"SPEAKER show 1 {a} {b - a} <NA> <NA> {who} <NA> <NA>\n" for who, a, b in turns).encode()


def spans(found):
    """Each turn with the number of its voice, in order of appearance."""
    order = list(dict.fromkeys(turn.voice_id for turn in found.turns))
    return [(order.index(turn.voice_id), turn.start, turn.end) for turn in found.turns]


TRUTH = rttm(("A", 0, 10), ("B", 10, 20), ("A", 20, 30), ("C", 30, 40))
TRUE_SPANS = [(0, 0, 10), (1, 10, 20), (0, 20, 30), (2, 30, 40)]


@pytest.fixture
def ids(archive):
    """Of the voices A, B and C of the recording "show"."""
    archive.add(SHOW, id="show")
    return list(dict.fromkeys(turn.voice_id for turn in archive.replace_turns("show", TRUTH).turns))


def best(archive, speaker):
    return archive.search(clip(speaker, 9)).hits[0].voice_id


def test_own_turns_keep_ids_and_names_and_read_back(archive):
    archive.add(SHOW, id="show", metadata={"kind": "talk"})
    archive.add(clip(4))
    archive.enrol("host", voice=(host := best(archive, 0)))
    found = archive.replace_turns("show", TRUTH)
    assert spans(found) == TRUE_SPANS
    assert [(t.voice_id == host, t.speaker, t.confirmed) for t in found.turns[:2]] == [
        (True, "host", True),
        (False, None, False),
    ]
    assert archive.replace_turns("show", found.model_dump_json().encode()) == found
    assert archive.all_turns(metadata={"kind": "talk"}).recordings == [found]


def test_labels_become_names_only_when_asked(archive, ids):
    assert archive.speakers().speakers == []
    assert [turn.speaker for turn in archive.replace_turns("show", TRUTH, names=True).turns] == list("ABAC")
    assert archive.search(speaker="C").hits[0].voice_id == ids[2]


def test_prints_follow_a_stretch_and_names_stay_with_their_voice(archive, ids):
    archive.enrol("guest", voice=ids[1])
    archive.change_turns("show", start=10, end=20, to="new")
    assert archive.speaker("guest").samples == []
    archive.enrol("guest", voice=ids[2])
    archive.change_turns("show", start=0, end=30, voice=ids[0], to=ids[2])
    found = archive.change_turns("show", start=30, end=40, to="nobody")
    assert spans(found) == TRUE_SPANS[:3]
    assert best(archive, 0) == ids[2] == archive.speaker("guest").samples[0].voice_id
    assert best(archive, 1) == found.turns[1].voice_id != ids[1]


def test_joining_keeps_the_first_id_and_the_one_name(archive, ids):
    archive.enrol("guest", voice=ids[2])
    found = archive.change_turns("show", join=ids[1:])
    assert [(t.voice_id, t.speaker) for t in found.turns[1::2]] == [(ids[1], "guest")] * 2
    archive.enrol("host", voice=ids[0])
    with pytest.raises(Conflict, match="guest and host"):
        archive.change_turns("show", join=ids[:2])


def test_someone_who_talks_only_over_another_keeps_their_name(archive, ids):
    found = archive.replace_turns("show", rttm(("A", 0, 10), ("B", 2, 5), ("C", 12, 12.1)), names=True)
    archive.retry("show")
    archive.work()
    assert (
        [turn.speaker for turn in archive.turns("show").turns]
        == [t.speaker for t in found.turns]
        == list("ABC")
    )


def test_bad_changes_are_refused_and_change_nothing(archive, ids):
    before = archive.turns("show")
    for error, change in [
        (InvalidInput, {}),
        (InvalidInput, {"start": 5, "to": "new"}),
        (InvalidInput, {"start": 5, "end": 99, "to": "new"}),
        (InvalidInput, {"start": 5, "end": 6, "to": "new", "channel": 1}),
        (InvalidInput, {"start": 5, "end": 6, "to": "new", "voice": ids[1]}),
        (InvalidInput, {"join": ids[:1] * 2}),
        (InvalidInput, {"join": ids, "people": 2}),
        (NotFound, {"start": 5, "end": 6, "to": "unknown"}),
        (Conflict, {"people": 2}),
    ]:
        with pytest.raises(error):
            archive.change_turns("show", **change)
    with pytest.raises(InvalidInput, match="Line 2 goes on to 400 s"):
        archive.replace_turns("show", rttm(("A", 0, 10), ("B", 10, 400)))
    assert archive.turns("show") == before


def test_a_correction_outlives_the_second_pass_and_a_new_model(archive, ids, tmp_path):
    archive.enrol("host", voice=ids[0])
    before, model = archive.turns("show"), tmp_path / "paper.npz"
    model.write_bytes(tiny_model_bytes())
    networks = {"neural": str(write_network(tmp_path / "tiny.onnx")), "segmentation": DEFAULT}
    with Archive(archive.settings.data, database=archive.settings.database, **networks) as later:
        later.work()
        later.reindex(model)
        later.work()
        status = later.status()
        assert later.turns("show") == before
        assert (status.neural.voices, status.queue.neural, [one.recipe for one in status.models]) == (
            3,
            0,
            ["paper"],
        )


def test_a_correction_outlives_a_file_that_is_cut_short_for_a_while(archive, tmp_path):
    (path := tmp_path / "show.wav").write_bytes(SHOW)
    archive.index(path)
    (recording,) = archive.recordings().recordings
    before = archive.replace_turns(recording.id, rttm(("A", 0, 25), ("B", 25, 40)), names=True)
    for content in (SHOW[: len(SHOW) // 3], SHOW):
        path.write_bytes(content)
        archive.index(path)
    assert archive.turns(recording.id) == before


def test_reset_finds_the_turns_again(archive):
    archive.add(SHOW, id="show")
    found = spans(archive.turns("show"))
    archive.replace_turns("show", b'{"turns": []}')
    assert archive.search(clip(0)).hits == []
    again = archive.change_turns("show", reset=True)
    assert (spans(again), again.corrected) == (found, False)


def test_a_name_returns_to_its_own_speech_when_a_wrong_join_is_undone(archive, ids):
    archive.enrol("guest", voice=ids[1])
    archive.change_turns("show", join=ids[:2])
    assert archive.speaker("guest").seconds == 30
    named = [turn for turn in archive.change_turns("show", reset=True).turns if turn.confirmed]
    assert named and all(9 < turn.start < turn.end < 21 for turn in named)


def test_a_recording_that_is_not_indexed_yet_says_so(archive):
    archive.add(SHOW, id="show", wait=False)
    for ask in (archive.turns, archive.export_turns, lambda one: archive.search(recording=one)):
        with pytest.raises(Conflict, match="its status is queued"):
            ask("show")
