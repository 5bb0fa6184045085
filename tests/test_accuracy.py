"""The packaged model on real speech, through the whole archive."""

from statistics import mean

from voxseek import Archive
from voxseek.training.lists import read_list


def test_real_speakers_are_found_in_their_other_sessions(speech_folder, tmp_path):
    clips = read_list(speech_folder / "dev.csv")[::4]
    precisions, wrong_matches = [], []
    with Archive(tmp_path) as archive:
        by_id = {archive.add(clip.path).id: clip for clip in clips}
        for query in clips[::2]:
            wanted = {
                key
                for key, clip in by_id.items()
                if clip.speaker == query.speaker and clip.session != query.session
            }
            hits = archive.search(query.path, limit=100, group="recording").hits
            hits = [
                hit
                for hit in hits
                if hit.recording_id in wanted or by_id[hit.recording_id].speaker != query.speaker
            ]
            ranks = [rank for rank, hit in enumerate(hits, 1) if hit.recording_id in wanted]
            wrong_matches.append(sum(hit.match and hit.recording_id not in wanted for hit in hits))
            if wanted:
                precisions.append(sum(found / rank for found, rank in enumerate(ranks, 1)) / len(wanted))
    assert mean(precisions) >= 0.85
    assert mean(wrong_matches) <= 0.25
