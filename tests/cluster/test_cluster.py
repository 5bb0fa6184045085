"""One cluster and one archive serve all these tests, and each leaves them fit for the next."""

import json
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
import sqlalchemy as sa

from benchmarks.distractors import distractors
from tests.clips import clip
from tests.postgres import free_port
from tests.processes import VOXSEEK, eventually, run, running, serving
from tests.tiny_network import write_network
from voxseek import Archive
from voxseek.common.spans import Span
from voxseek.errors import Unavailable
from voxseek.indexer.pool import WorkerPool
from voxseek.scan.contents import WIDTH
from voxseek.scan.cosine import CosineQuery
from voxseek.services.jobs import analysis
from voxseek.services.jobs.analysis import PrintedVoice
from voxseek.services.jobs.outcomes import voice_columns
from voxseek.store import recordings, state, tables, voices

CROWDS, CROWD = 12, 1100  # recordings of people who do not exist, and the voices in each


@pytest.fixture(scope="module")
def settings(tmp_path_factory, database_with_password):
    folder = tmp_path_factory.mktemp("cluster")
    return {
        "data": folder / "data",
        "database": database_with_password.render_as_string(hide_password=False),
        "neural": str(write_network(folder / "tiny.onnx")),
    }


@pytest.fixture(scope="module")
def alone(settings):
    """The archive as one process has it: too large for phase 1 to pass on every voice."""
    with Archive(**settings) as archive:
        for number in range(CROWDS):
            if number % 2 == 0:
                speaker, take = divmod(number // 2, 3)
                archive.add(clip(speaker, take), name=f"{speaker}-{take}", metadata={"show": "news"})
            add_crowd(archive, number)
        yield archive


@pytest.fixture(scope="module")
def sharded(settings, alone, cluster):
    with Archive(**settings, ray=cluster.address) as archive:
        when_available(archive.services.operations.ready)
        yield archive


def add_crowd(archive, number):
    core, rng = archive.services.opener.open(), np.random.default_rng(number)
    with core.database.write() as connection:
        current = state.read(connection)
    [prints] = distractors(core.scan_indexes.model(current.model_id).scorer, CROWD, seed=number)
    recording = {"name": f"crowd-{number}", "status": "ready", "digest": str(number), "seconds": 9.0}
    recording |= {"metadata": {"show": ("news", "talk")[number % 2]}, "recorded_at": 1e9 + 1e8 * number}
    spans = [Span(0.0, 9.0)]
    with core.database.write() as connection:
        [key] = recordings.add(connection, [recording])
        crowd = [
            voice_columns(key, PrintedVoice(at % 2, spans, spans, row.tobytes()))
            | {"neural_id": current.neural_id if at % 4 else None}
            | {"neural_print": rng.bytes(current.neural_bytes) if at % 4 else None}
            for at, row in enumerate(prints)
        ]
        voices.add(connection, current.model_id, crowd)


def when_available(call):
    def attempt():
        with suppress(Unavailable):
            return [call()]

    return eventually(attempt, seconds=300)[0]


def found(archive, audio=None, **options):
    return archive.search(audio, **options).model_dump(exclude={"took_ms", "phases_ms"})


def flags(settings, cluster, **changes):
    given = settings | {"ray": cluster.address} | changes
    return [f"--{name}={value}" for name, value in given.items() if value is not None]


def disks_with(cluster, content):
    holding = set()
    for path in cluster.shard_files():
        with suppress(FileNotFoundError):
            if content in path.read_bytes():
                holding.add(path.relative_to(cluster.folder).parts[0])
    return holding


def print_of(archive, voice_id):
    with archive.services.opener.open().database.read() as connection:
        return voices.get(connection, voice_id).print


def doing_instead(archive, *call, patience=600):
    """A worker whose tasks run `call` in place of the analysis, and the function that stops it."""
    from voxseek.cluster.tasks import Tasks

    class Sabotaged(Tasks):
        def call(self, function, *_, **__):
            return None if function is analysis.start else super().call(*call)

    tasks, stopping = Sabotaged(patience=patience, cache=archive.settings.data / "cache"), threading.Event()
    return archive.services.operations.worker(tasks, stopping), lambda: (stopping.set(), tasks.close())


def tries(archive):
    with archive.services.opener.open().database.read() as connection:
        return sorted(connection.scalars(sa.select(tables.jobs.c.attempts)))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"limit": 300, "fold": False},
        {"exhaustive": True},
        {"metadata": {"show": "news"}, "hit_channel": 0},
        {"after": "2003-01-01", "limit": 100},
        {"before": "2002-01-01"},
        {"metadata": {"show": "none"}},
    ],
)
def test_hits_equal_those_of_one_process(alone, sharded, options):
    assert found(sharded, clip(1, 9), **options) == found(alone, clip(1, 9), **options)


def test_those_hits_are_pruned_fused_and_right(sharded):
    result = sharded.search(clip(1, 9))
    assert result.rescored < CROWDS * CROWD < result.searched
    assert result.engines == ["ace", "neural"]
    assert {hit.name for hit in result.hits[:3]} == {"1-0", "1-1", "1-2"}


def test_shards_choose_as_one_scan_index_does_when_the_best_lie_on_one(alone, sharded):
    [one], [many] = (
        alone.services.opener.open().scan_indexes.views(),
        sharded.services.opener.open().scan_indexes.views(),
    )
    for name in ("role", "embedded", "hash", "recording", "recorded_at"):
        np.testing.assert_array_equal(many.slots.attribute(name), one.slots.attribute(name))
    slots = np.arange(len(one.slots.attribute("role")))
    rows = one.slots.read(slots[5:6])
    query, direction = one.model.scorer.query([rows.prints.tobytes()]), rows.neural[0].astype(np.float32)
    good = np.isin(slots, one.slots.survivors(query, slots >= 0, len(slots) // 2))
    for allowed in (slots >= 0, good == (slots // WIDTH % 2 == 0), slots < 0):
        for count in (1, 1000):
            for wanted in (query, CosineQuery(direction)):
                chosen = [view.slots.survivors(wanted, allowed, count) for view in (one, many)]
                np.testing.assert_array_equal(*chosen)


def test_each_node_holds_its_own_part_in_private(sharded, cluster):
    [view] = sharded.services.opener.open().scan_indexes.views()
    first, second = (row.tobytes() for row in view.slots.read(np.array([1, WIDTH])).prints)
    assert sorted([*disks_with(cluster, first), *disks_with(cluster, second)]) == ["a", "b"]
    assert not any(
        path.stat().st_mode & 0o077 for file in cluster.shard_files() for path in (file, file.parent)
    )


def test_tasks_index_a_folder(alone, sharded, settings, cluster, tmp_path):
    for take in range(3):
        (tmp_path / f"4-{take}.wav").write_bytes(clip(4, take))
    run("index", tmp_path, *flags(settings, cluster))
    result = found(sharded, clip(4, 9))
    assert result == found(alone, clip(4, 9))
    assert {hit["name"] for hit in result["hits"][:3]} == {"4-0.wav", "4-1.wav", "4-2.wav"}
    assert alone.status().queue.neural == 0
    assert ":task_name:_run" in ray_logs(cluster)


def test_a_server_shares_only_the_database_and_a_bucket_with_the_cluster(
    alone, sharded, settings, cluster, bucket
):
    with serving(settings["data"], *flags(settings, cluster, data=None, uploads=bucket.url)) as server:
        added = server.client.add(clip(5, 0))
        assert "GET" not in bucket.proxy.requests, "The nodes read it, and they bypass the proxy."
        assert list(cluster.folder.glob("[ab]/**/voxseek/models/*.npz"))
        result = when_available(lambda: found(server.client, clip(5, 9)))
        assert result["hits"][0]["recording_id"] == added.id
        assert result == found(alone, clip(5, 9))
        server.client.erase(added.id)
    assert bucket.listed() == []


def ray_logs(cluster):
    files = cluster.folder.glob("ray/session_2*/logs/**/*")
    return "".join(path.read_text(errors="replace") for path in files if path.is_file())


def test_another_process_shares_the_shards_and_leaves_no_password(
    sharded, settings, cluster, database_with_password, tmp_path
):
    import ray

    (tmp_path / "query.wav").write_bytes(clip(0, 9))
    elsewhere = settings | {"data": tmp_path / "data"}
    done = run("search", tmp_path / "query.wav", "--json", *flags(elsewhere, cluster))
    assert json.loads(done.stdout)["hits"] == sharded.search(clip(0, 9)).model_dump(mode="json")["hits"]
    assert not list((tmp_path / "data").glob("cache/*/*")), "The searching process keeps no prints."
    names = ray.util.list_named_actors(all_namespaces=True)
    assert len(names) == 2
    assert database_with_password.password not in f"{names} {done.stderr} {ray_logs(cluster)}"


def test_shards_rebuild_files_that_were_zeroed(sharded, cluster):
    expected = found(sharded, clip(1, 9))
    damaged = [path for path in cluster.shard_files() if "-prints-" in path.name]
    for path in damaged:
        with path.open("r+b") as file:
            file.write(bytes(path.stat().st_size))
    assert damaged
    assert when_available(lambda: found(sharded, clip(1, 9))) == expected


def test_erasure_reaches_the_shards_with_nobody_searching(alone, sharded, cluster):
    recording = alone.add(clip(5))
    content = print_of(alone, recording.voices[0].id)
    assert sharded.search(clip(5, 9)).hits[0].recording_id == recording.id
    assert disks_with(cluster, content)
    alone.erase(recording.id)
    eventually(lambda: not disks_with(cluster, content))
    assert found(sharded, clip(5, 9)) == found(alone, clip(5, 9))


@pytest.mark.parametrize(
    ("call", "patience", "cause"),
    [((os._exit, 3), 600, "crashed (exit status 3)"), ((time.sleep, 3600), 1, "hung")],
)
def test_a_decoder_that_crashes_or_hangs_fails_its_recording(sharded, call, patience, cause):
    recording = sharded.add(clip(3), wait=False)
    worker, _ = doing_instead(sharded, *call, patience=patience)
    worker.work_on(recording.id)
    failed = sharded.recording(recording.id)
    assert failed.status == "failed"
    assert cause in str(failed.error)
    sharded.erase(recording.id)


def test_a_node_without_the_mount_says_so(sharded, tmp_path):
    from voxseek.cluster.tasks import Tasks

    with pytest.raises(Unavailable, match="same paths"):
        Tasks(patience=600, cache=tmp_path / "cache").call(os.stat, tmp_path / "elsewhere.wav")


def test_a_head_that_is_down_is_named(settings, alone, cluster):
    done = run(
        "search", "--voice=any", *flags(settings, cluster, ray=f"127.0.0.1:{free_port()}"), check=False
    )
    assert "Cannot join the Ray cluster" in done.stderr


def test_a_killed_node_costs_no_tries_and_no_part_of_the_archive(alone, sharded, cluster):
    import ray

    doomed = alone.add(clip(2, 7))
    content = print_of(alone, doomed.voices[0].id)
    expected = found(alone, clip(1, 9))
    assert found(sharded, clip(1, 9)) == expected
    [victim] = disks_with(cluster, content)
    queued = [sharded.add(clip(3, take), wait=False) for take in (1, 2)]
    workers = [doing_instead(sharded, time.sleep, 3600) for _ in queued]
    with ThreadPoolExecutor(2) as pool, alone.services.opener.open().database.snapshot() as connection:
        try:
            jobs = [pool.submit(worker.work) for worker, _ in workers]
            eventually(lambda: tries(alone) == [1, 1] and not ray.available_resources().get("CPU"))
            connection.exec_driver_sql("LOCK TABLE slots")  # The shard that restarts stays empty.
            cluster.kill(victim)
            with pytest.raises(Unavailable):
                sharded.search(clip(1, 9))
            eventually(lambda: any(job.done() for job in jobs))
            assert tries(alone) == [0, 1]
            waiting = "SELECT count(*) FROM pg_locks WHERE relation = 'slots'::regclass AND NOT granted"
            eventually(lambda: connection.exec_driver_sql(waiting).scalar())
            with pytest.raises(Unavailable, match=r"of 2 cannot be searched yet\. It is loading"):
                sharded.search(clip(1, 9))
        finally:
            for _, stop in workers:
                stop()
    assert when_available(lambda: found(sharded, clip(1, 9))) == expected
    assert tries(alone) == [0, 0]

    alone.erase(doomed.id)
    eventually(lambda: disks_with(cluster, content) == {victim})
    with WorkerPool(sharded, grace=60) as pool:
        assert len(pool.workers) == 1
        cluster.start(victim)
        eventually(lambda: len(pool.workers) == 2 and not tries(alone))
    assert {sharded.recording(recording.id).status for recording in queued} == {"ready"}
    eventually(lambda: not disks_with(cluster, content))


def test_a_worker_on_ray_drains_on_sigterm(sharded, settings, cluster, tmp_path):
    recording = sharded.add(clip(2, 8), wait=False)
    with running([*VOXSEEK, "worker", *flags(settings, cluster)], tmp_path / "log") as worker:
        eventually(lambda: sharded.recording(recording.id).status == "ready")
        worker.send_signal(signal.SIGTERM)
        assert worker.wait(120) == 0, (tmp_path / "log").read_text()


def test_shards_of_a_history_that_was_rolled_back_end_and_leave_nothing(alone, sharded, cluster):
    import ray

    def names():
        return {actor["name"] for actor in ray.util.list_named_actors(all_namespaces=True)}

    alone.work()
    expected = found(sharded, clip(1, 9))
    old_names, old_files = names(), cluster.shard_files()
    with alone.services.opener.open().database.write() as connection:  # As after restoring an older dump.
        connection.execute(tables.slots.update().values(revision=1))
        connection.execute(tables.voices.update().values(since=1))
        connection.execute(tables.revisions.delete().where(tables.revisions.c.number > 1))
        state.change(connection, revision=1)
    assert when_available(lambda: found(sharded, clip(1, 9))) == expected
    eventually(lambda: not names() & old_names and not any(path.exists() for path in old_files))
