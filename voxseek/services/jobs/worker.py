"""Taking jobs from the queue and seeing each to its end."""

import logging
import threading
import time
from contextlib import suppress
from functools import partial

from voxseek.errors import AudioGone, Unavailable, UnreadableAudio, VoxseekError
from voxseek.files import s3
from voxseek.runtime.sandbox import Crashed, Runner
from voxseek.services.jobs import analysis
from voxseek.services.jobs.adoption import offer_networks
from voxseek.services.jobs.indexing import Commit, Job, check_watches, index, link, queue_checks, refine
from voxseek.services.shared.core import Core
from voxseek.services.shared.leasing import renewing
from voxseek.store import events, jobs, recordings, state
from voxseek.store.database import Connection, Row
from voxseek.store.jobs import Claim, Lane

log = logging.getLogger(__name__)

_STEPS = {"index": index, "neural": refine, "watch": check_watches, "link": link}

# A lane that has waited this long gets one job, so that none starves.
_STARVING_SECONDS = 5.0
_LINKS_IN_A_ROW = 32  # They share one fit of the score normalisation, which new voices outdate.
_OFFLINE_DELAY = 600.0
_OUTAGE_DELAY = 2.0
_BUCKET_DELAY = 30.0
_STARTS = 3


class Worker:
    """Does one job at a time, with the audio work done by `runner`.

    Given `stopping`, it outwaits a database outage until that is set; otherwise the outage is raised.
    """

    def __init__(self, core: Core, runner: Runner, stopping: threading.Event | None = None) -> None:
        self._core, self._runner, self._stopping = core, runner, stopping
        self._served = dict.fromkeys(Lane, time.monotonic())
        self._idle, self._started = True, False
        self._away: dict[str, float] = {}  # buckets that this worker could not reach, and when
        self.progress = 0.0  # seconds of audio done in the job at hand
        self.jobs_done = 0  # Linking counts as part of the job that it follows.

    def work(self) -> bool:
        """Do the next job, if there is one."""
        lanes = self.lanes()
        starving = [lane for lane in lanes if time.monotonic() - self._served[lane] > _STARVING_SECONDS]
        for lane in starving:
            worked = self._link_batch() if lane == Lane.BULK_LINK else self._work([lane])
            self._served[lane] = time.monotonic()
            if worked:
                return True
        return self._work(lanes)

    def work_on(self, recording_id: str) -> bool:
        """Do all that is due for one recording."""
        with self._core.database.read() as connection:
            key = recordings.get(connection, recording_id).key
        done = 0
        while self._work(self.lanes(), key):
            done += 1
        return done > 0

    def link_all(self) -> None:
        while self._work(list(jobs.LINKING)):
            pass

    def lanes(self) -> list[Lane]:
        """The lanes that this process can serve."""
        networks = self._core.networks
        neural = [] if networks.off else networks.lanes(offer_networks(self._core))
        return [lane for lane in Lane if lane.kind != "neural" or lane in neural]

    def _link_batch(self) -> bool:
        """An import becomes searchable first."""
        with self._core.database.read() as connection:
            if self._next_job(connection, [Lane.BULK]):
                return False
        done = 0
        while done < _LINKS_IN_A_ROW and self._work([Lane.BULK_LINK]):
            done += 1
        return done > 0

    def _work(self, lanes: list[Lane], key: int | None = None) -> bool:
        if self._idle:  # Looking takes no lock from those who write.
            with self._core.database.read() as connection:
                if self._next_job(connection, lanes, key) is None:
                    return False
        self._idle = True
        if not self._start_runner():
            return False
        with self._core.database.write(durable=False) as connection:  # A lost claim is only made again.
            if (job := self._next_job(connection, lanes, key)) is None:
                return False
            claim = jobs.claim(connection, job, self._core.settings.lease)
            recording, archive = recordings.by_key(connection, claim.recording_key), state.read(connection)
            if claim.lane.kind == "index" and recording.status == "queued":
                recordings.update(connection, recording.key, status="indexing")
        try:
            with renewing(self._core, partial(jobs.renew, held=claim, lease=self._core.settings.lease)):
                # Links that a power cut undoes are only made again.
                self._commit(self._attempt(claim, recording, archive), durable=claim.lane not in jobs.LINKING)
        except KeyboardInterrupt:
            self._commit(partial(_put_back, claim, blameless=True))
            raise
        self._served[claim.lane], self.progress, self._idle = time.monotonic(), 0.0, False
        self.jobs_done += claim.lane not in jobs.LINKING
        return True

    def _next_job(self, connection: Connection, lanes: list[Lane], key: int | None = None) -> Row | None:
        """Each job on a bucket that is away takes seconds to fail, so they would hold up all behind them."""
        avoiding = [bucket for bucket, at in self._away.items() if time.monotonic() - at < _BUCKET_DELAY]
        return jobs.next_job(connection, lanes, key, avoiding=avoiding)

    def _start_runner(self) -> bool:
        """Under a claim, kills in that slow second would all count against the first file in the queue."""
        for _ in range(_STARTS):
            if self._started or self._stopped():
                break
            with suppress(VoxseekError, OSError):  # If it lasts, a job will meet it and name it.
                self._runner.call(analysis.start)
                self._started = True
        return not self._stopped()

    def _stopped(self) -> bool:
        return self._stopping is not None and self._stopping.is_set()

    def _attempt(self, claim: Claim, recording: Row, archive: Row) -> Commit:
        """Do the job, and return what is to be written of its outcome."""
        try:
            if claim.attempt > jobs.MAX_ATTEMPTS:
                raise UnreadableAudio(f"Its worker died on it {jobs.MAX_ATTEMPTS} times.")
            job = Job(self._core, self._runner, claim.lane, recording, archive, self._advance)
            return partial(_finish, claim, recording, _STEPS[claim.lane.kind](job))
        except Crashed as error:
            stopped, self._started = self._stopped(), False
            if stopped or claim.attempt < jobs.MAX_ATTEMPTS:
                return partial(_put_back, claim, blameless=stopped)
            return partial(_fail, claim, error)
        except AudioGone as error:
            return partial(_lose_audio, claim, recording, error)
        except (Unavailable, OSError) as error:
            if self._stopping is None:
                self._commit(partial(_put_back, claim, blameless=True))
                raise
            url = recording.stored or (recording.path or b"").decode(errors="replace")
            if isinstance(error, s3.BucketUnavailable) and url.startswith(s3.SCHEME):
                self._away[f"{s3.SCHEME}{s3.split(url)[0]}/"] = time.monotonic()
            log.warning("A job on recording %s is put off: %s", recording.id, error)
            return partial(_put_back, claim, blameless=True, delay=_OUTAGE_DELAY)
        except VoxseekError as error:
            return partial(_fail, claim, error)
        except Exception as error:
            log.exception("A job on recording %s met a fault in Voxseek", recording.id)
            return partial(
                _fail, claim, VoxseekError(f"A fault in Voxseek ({type(error).__name__}); see its log.")
            )

    def _advance(self, seconds: float) -> None:
        self.progress = max(self.progress, seconds)

    def _commit(self, commit: Commit, *, durable: bool = True) -> None:
        while True:
            try:
                with self._core.database.write(durable=durable) as connection:
                    return commit(connection)
            except Unavailable:
                if self._stopping is None or self._stopping.wait(0.5):
                    raise


def _finish(claim: Claim, before: Row, store: Commit, connection: Connection) -> None:
    if not jobs.finish(connection, claim):
        return
    store(connection)
    if claim.lane.kind == "index" and (before.status != "ready" or before.replaced):
        events.add_for_recording(connection, "ready", before.key)
    elif claim.lane.kind in ("index", "neural") and not jobs.refining(connection, [before.key]):
        events.add_for_recording(connection, "refined", before.key)


def _put_back(claim: Claim, connection: Connection, *, blameless: bool, delay: float = 0) -> None:
    if jobs.release(connection, claim, blameless=blameless, delay=delay):
        recordings.set_waiting(connection, claim.recording_key)


def _fail(claim: Claim, error: VoxseekError, connection: Connection) -> None:
    if jobs.finish(connection, claim):
        recordings.set_failed(connection, claim.recording_key, error)
        if claim.lane.kind == "neural":
            queue_checks(connection, claim.recording_key, claim.lane)
        events.add_for_recording(connection, "failed", claim.recording_key)


def _lose_audio(claim: Claim, recording: Row, error: AudioGone, connection: Connection) -> None:
    if recording.path:
        recordings.update(connection, recording.key, offline=True)
    if recording.path and recording.status == "ready":
        _put_back(claim, connection, blameless=True, delay=_OFFLINE_DELAY)
    else:
        _fail(claim, error, connection)
