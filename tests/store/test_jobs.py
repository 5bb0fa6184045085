from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from voxseek.store import jobs, recordings, tables
from voxseek.store.jobs import Lane

STEPS = st.lists(
    st.tuples(
        st.sampled_from(["claim", "claim", "finish", "release", "lapse", "requeue"]), st.integers(0, 5)
    ),
    max_size=25,
)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.lists(st.sampled_from([Lane.UPLOAD, Lane.BULK]), min_size=1, max_size=4), STEPS)
def test_only_the_latest_claim_ends_a_job_and_no_job_is_lost(archive, lanes, steps):
    with archive.services.opener.open().database.write() as connection:
        connection.execute(tables.recordings.delete())
        keys = recordings.add(connection, [{"name": "", "digest": ""} for _ in lanes])
        lane_of = dict(zip(keys, lanes, strict=True))
        for key, lane in lane_of.items():
            jobs.enqueue(connection, lane, [key])
        free, owner, claims = set(keys), dict.fromkeys(keys), []  # What the queue should hold.
        for step, choice in steps:
            if step == "claim":
                job = jobs.next_job(connection, list(Lane))
                assert (job and job.recording_key) == min(
                    free, key=lambda key: (lane_of[key], key), default=None
                )
                if job:
                    claims.append(jobs.claim(connection, job, lease=3600))
                    owner[job.recording_key] = claims[-1]
                    free.remove(job.recording_key)
            elif claims:
                claim = claims[choice % len(claims)]
                key = claim.recording_key
                holds = owner.get(key) == claim
                if step == "finish":
                    assert jobs.finish(connection, claim) == holds
                elif step == "release":
                    assert jobs.release(connection, claim, blameless=False) == holds
                elif step == "lapse":
                    assert jobs.renew(connection, claim, lease=-1) == holds
                else:
                    jobs.enqueue(connection, lane_of[key], [key])
                if step == "finish" and holds:
                    del owner[key]
                    free.discard(key)
                elif holds or step == "requeue":
                    owner[key] = claim if step == "lapse" else None
                    free.add(key)
        assert sum(count for count, _ in jobs.waiting(connection).values()) == len(owner)


def test_blameless_attempts_are_not_counted(archive):
    with archive.services.opener.open().database.write() as connection:
        jobs.enqueue(connection, Lane.UPLOAD, recordings.add(connection, [{"name": "", "digest": ""}]))
        attempts = []
        for blameless in (True, True, False, False):
            claim = jobs.claim(connection, jobs.next_job(connection, [Lane.UPLOAD]), lease=60)
            attempts.append(claim.attempt)
            jobs.release(connection, claim, blameless=blameless, delay=-1)
    assert attempts == [1, 1, 1, 2]
