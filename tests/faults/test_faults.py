"""Faults at random, under traffic. TEST_FAULTS=200 gives the full run, and TEST_SEED another order."""

import os
import random
import sys
import time
from contextlib import nullcontext

import pytest

from tests import postgres
from tests.clips import clip
from tests.conftest import need
from tests.faults import promises
from tests.faults.deployment import Deployment, small_disk
from tests.faults.traffic import Traffic
from tests.processes import eventually, serving
from tests.receiver import receiving
from tests.tiny_network import write_network
from voxseek import Archive, Client
from voxseek.neural.segmentation import DEFAULT

FAULTS = int(os.environ.get("TEST_FAULTS", 7))
SEED = int(os.environ.get("TEST_SEED", 0))
REQUESTS_A_FAULT = 3
MOST_UNSETTLED = 9  # Otherwise the faults outrun the workers, and all work is done after the last.


def unsettled(traffic, receiver):
    settled = {one["data"]["recording_id"] for one in receiver.events() if one["type"] == "recording.refined"}
    return len(set(traffic.accepted) - traffic.doomed - settled)


def is_idle(status):
    queue = status.queue
    return not (queue.indexing or queue.neural or queue.watch or status.webhook.waiting)


@pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() != 0, reason="mounting a disk to fill takes root on Linux"
)
@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_every_promise_holds_through_faults(kind, tmp_path, segmenter):
    rng, neural = random.Random(SEED), str(write_network(tmp_path / "tiny.onnx"))
    with (
        small_disk(300 + 5 * FAULTS) as disk,
        need(postgres.programs(), "PostgreSQL") and postgres.Cluster(disk)
        if kind == "postgresql"
        else nullcontext() as cluster,
        receiving() as receiver,
        Deployment(disk, cluster, tmp_path / "log", rng, neural=neural, receiver=receiver) as deployment,
    ):
        with Archive(
            deployment.data, database=deployment.database, neural=neural, segmentation=DEFAULT
        ) as new:
            new.enrol("watched", clip(0, 8, 20))
            new.update_speaker("watched", watch=10)
            new.work()  # It adopts the networks.
        deployment.await_health()
        traffic = Traffic(deployment.urls, SEED)
        faults = (deployment.faults * FAULTS)[:FAULTS]
        rng.shuffle(faults)
        with traffic.flowing():
            for fault in faults:
                eventually(lambda: deployment.revive() or unsettled(traffic, receiver) <= MOST_UNSETTLED)
                accepted = len(traffic.accepted)
                traffic.allow(REQUESTS_A_FAULT)
                eventually(lambda accepted=accepted: deployment.revive() or len(traffic.accepted) > accepted)
                time.sleep(rng.uniform(0, 0.3))
                fault()
            eventually(
                lambda: deployment.revive() or (traffic.deleted and traffic.corrected and traffic.searches)
            )
        deployment.await_health()

        with (
            Client(deployment.urls[0]) as first,
            Client(deployment.urls[1]) as second,
            Archive(tmp_path / "fresh", database=deployment.database, neural=neural) as fresh,
        ):
            eventually(
                lambda: deployment.revive() or time.sleep(0.2) or is_idle(fresh.status()), 120 + FAULTS
            )
            recordings = promises.every_recording(first)
            promises.each_upload_is_indexed_once(first, recordings, traffic)
            promises.both_passes_ran_and_corrections_hold(fresh, recordings, traffic, segmenter.id)
            promises.every_event_came_in_order(first, recordings, receiver)
            promises.searches_agree([fresh, first, second], recordings)
        print(
            f"{FAULTS} faults, {len(traffic.accepted)} uploads, {len(traffic.deleted)} deletions,",
            f"{len(traffic.corrected)} corrections, {traffic.searches} searches,",
            f"{len(receiver.events())} events in {len(receiver.requests)} requests",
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
