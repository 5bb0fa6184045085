"""Faults at random, under traffic. TEST_FAULTS=200 gives the full run, and TEST_SEED another order."""

import os
import random
import sys
import time
from collections import Counter
from contextlib import closing, nullcontext

import pytest

from tests import postgres
from tests.clips import clip
from tests.conftest import need
from tests.faults.deployment import Deployment, small_disk
from tests.faults.traffic import SPEAKERS, Traffic
from tests.processes import eventually, serving
from voxseek import Archive, Client

FAULTS = int(os.environ.get("TEST_FAULTS", 6))
SEED = int(os.environ.get("TEST_SEED", 0))


def every_recording(client):
    page = client.recordings(limit=1000)
    found = page.recordings
    while page.next:
        page = client.recordings(limit=1000, cursor=page.next)
        found += page.recordings
    return found


@pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() != 0, reason="mounting a disk to fill takes root on Linux"
)
@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_every_promise_holds_through_faults(kind, tmp_path):
    rng = random.Random(SEED)
    with (
        small_disk() as disk,
        need(postgres.programs(), "PostgreSQL") and postgres.Cluster(disk)
        if kind == "postgresql"
        else nullcontext() as cluster,
        Deployment(disk, cluster, tmp_path / "log", rng) as deployment,
    ):
        deployment.await_health()
        traffic = Traffic(deployment.urls, SEED)
        faults = (deployment.faults * FAULTS)[:FAULTS]
        rng.shuffle(faults)
        with traffic.flowing():
            for fault in faults:
                accepted = len(traffic.accepted)
                eventually(lambda accepted=accepted: deployment.revive() or len(traffic.accepted) > accepted)
                time.sleep(rng.uniform(0, 0.3))
                fault()
            eventually(lambda: deployment.revive() or (traffic.deleted and traffic.searches))
        deployment.await_health()

        with closing(Client(deployment.urls[0])) as first, closing(Client(deployment.urls[1])) as second:
            eventually(lambda: deployment.revive() or first.status().queue.indexing == 0)
            recordings = every_recording(first)
            present = {recording.id for recording in recordings}
            assert set(traffic.accepted) - traffic.doomed <= present
            assert not traffic.deleted & present
            assert set(Counter(recording.name for recording in recordings).values()) == {1}
            assert {(one.status, len(one.voices), one.error) for one in recordings} == {("ready", 1, None)}
            assert first.status().voices == len(recordings)
            assert all(first.excerpt(recording.id, end=0.1) for recording in recordings)
            with Archive(tmp_path / "fresh", database=deployment.database) as fresh:
                for speaker in range(SPEAKERS):
                    results = [
                        door.search(clip(speaker, 9), limit=1000, fold=False)
                        for door in (fresh, first, second)
                    ]
                    assert results[0].hits == results[1].hits == results[2].hits
                    assert results[0].searched == len(recordings)
        print(
            f"{FAULTS} faults, {len(traffic.accepted)} uploads,",
            f"{len(traffic.deleted)} deletions, {traffic.searches} searches",
        )
    assert "fault in Voxseek" not in (tmp_path / "log").read_text()


def test_sigterm_lets_a_request_in_flight_finish(tmp_path):
    with serving(tmp_path / "data", "--processes", 2) as server:
        audio = clip(0)

        def body():
            yield audio[:1000]
            eventually(lambda: list((server.data / "audio" / "pending").glob("*")))
            server.process.terminate()
            time.sleep(1)
            yield audio[1000:]

        reply = server.http.post("/v1/recordings?wait=true", content=body())
        assert (reply.status_code, reply.json()["status"]) == (200, "ready")
        assert server.process.wait(60) == 0
