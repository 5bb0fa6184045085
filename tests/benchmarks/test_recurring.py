from benchmarks import linked_archive, recurring
from voxseek import Archive


def test_a_simulated_archive_is_one_that_the_product_could_have_made(tmp_path):
    linked_archive.build(tmp_path, 200)
    with Archive(tmp_path, serving=True, workers=0) as archive:
        named = {
            one.speaker: (one.recordings, one.seconds) for one in archive.recurring().people if one.speaker
        }
        assert named == {row.speaker: (row.recordings, row.seconds) for row in archive.talk_time().rows}
        assert sorted(named) == ["speaker 1", "speaker 2"]
        hit = archive.search(speaker="speaker 1", text=linked_archive.COMMON_WORD).hits[0]
        assert hit.match and linked_archive.COMMON_WORD in hit.segments[0].text.split()


def test_pairs_within_one_recording_do_not_count():
    truth = {"a": ("host", 1), "b": ("host", 1), "c": ("host", 2), "d": ("guest", 3)}
    found = recurring.pairwise(truth, {"a": 0, "b": 1, "c": 0, "d": 0})
    assert found == {"precision": 1 / 3, "recall": 1 / 2, "true_pairs": 2}
