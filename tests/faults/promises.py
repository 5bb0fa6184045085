"""What must hold once the faults are over and the queue is empty."""

from collections import Counter, defaultdict

from tests.clips import clip
from tests.faults.traffic import SILENCED, SPEAKERS
from voxseek.store import recordings as stored


def every_recording(client):
    page = client.recordings(limit=1000)
    found = page.recordings
    while page.next:
        page = client.recordings(limit=1000, cursor=page.next)
        found += page.recordings
    return found


def each_upload_is_indexed_once(client, recordings, traffic):
    present = {recording.id for recording in recordings}
    assert set(traffic.accepted) - traffic.doomed <= present
    assert not traffic.deleted & present
    assert set(Counter(recording.name for recording in recordings).values()) == {1}
    assert {(one.status, len(one.voices), one.error) for one in recordings} == {("ready", 1, None)}
    assert client.status().voices == len(recordings)
    assert all(client.excerpt(recording.id, end=0.1) for recording in recordings)


def both_passes_ran_and_corrections_hold(archive, recordings, traffic, segmentation_id):
    assert archive.status().neural.voices == len(recordings) + 1  # with the enrolled clip
    middle = (SILENCED["start"] + SILENCED["end"]) / 2
    for recording in recordings:
        found = archive.turns(recording.id)
        assert found.corrected != any(turn.start < middle < turn.end for turn in found.turns)
        if recording.id not in traffic.attempted - traffic.corrected:  # Those got no answer.
            assert found.corrected == (recording.id in traffic.corrected)
        with archive.services.opener.open().database.read() as connection:
            assert found.corrected or stored.get(connection, recording.id).segmentation_id == segmentation_id


def every_event_came_in_order(client, recordings, receiver):
    assert not receiver.unverified
    assert len({(one["id"], one["body"]) for one in receiver.requests}) == len(
        {one["id"] for one in receiver.requests}
    )
    present, types = {recording.id for recording in recordings}, defaultdict(list)
    events = [event for event in receiver.events() if event["data"]["recording_id"] in present]
    assert [event["timestamp"] for event in events] == sorted(event["timestamp"] for event in events)
    for event in events:
        types[event["data"]["recording_id"]].append(event["type"])
    for recording_id in present:
        assert types[recording_id][:2] == ["recording.ready", "recording.refined"]
        assert set(types[recording_id][2:]) <= {"recording.refined", "alert.raised"}
    alerts = [(alert.cursor, alert.recording_id) for alert in client.feed(limit=1000).alerts]
    raised = [event["data"] for event in events if event["type"] == "alert.raised"]
    assert alerts and alerts == [(one["alert_id"], one["recording_id"]) for one in raised]


def searches_agree(doors, recordings):
    for speaker in range(SPEAKERS):
        first, *others = (door.search(clip(speaker, 9), limit=1000, fold=False) for door in doors)
        assert all(other.hits == first.hits for other in others)
        assert first.searched == len(recordings)
