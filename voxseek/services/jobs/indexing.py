"""The jobs that make a recording searchable, each from its audio to the transaction that ends it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from voxseek.common.spans import Span
from voxseek.files.paths import Readable
from voxseek.runtime.sandbox import Runner
from voxseek.services.jobs import analysis, linking, outcomes, watch
from voxseek.services.jobs.analysis import Analysis, NetworkSpec
from voxseek.services.jobs.naming import follow_names
from voxseek.services.shared.core import Core
from voxseek.services.shared.sources import audio_of, check_unchanged, file_of
from voxseek.store import earlier_sounds, jobs, recordings, speakers, state, voices
from voxseek.store.database import Connection, Row
from voxseek.store.jobs import Lane

Commit = Callable[[Connection], None]


@dataclass(frozen=True)
class Job:
    core: Core
    runner: Runner
    lane: Lane
    recording: Row
    archive: Row  # the archive's state when the job was claimed
    on_progress: Callable[[float], None]


def index(job: Job) -> Commit:
    """The first pass: decode, diarize, make ACE prints, and queue the second."""
    core, recording, model_id = job.core, job.recording, job.archive.model_id
    if (recording.corrected or recording.segmentation_id) and not recording.replaced:
        return _print_again(job)
    # What is searchable already need not hurry, and first-pass voices would muddle its names meanwhile.
    segmentation, embedding = _networks(job) if recording.segmentation_id else (None, None)
    embedding = embedding if segmentation else None
    source = file_of(core, recording)
    result = _analyse(job, source, model_id, segmentation, embedding)
    with core.database.read() as connection:
        corrected = earlier_sounds.corrected_turns(connection, recording.digest)
    if corrected is not None:  # The file was another sound for a while, as during a copy.
        model_path = core.scan_indexes.model_path(model_id)
        result, embedding = (
            replace(result, voices=job.runner.call(analysis.print_turns, source, model_path, corrected)),
            None,
        )
    scorer, refines = core.scan_indexes.model(model_id).scorer, bool(core.networks.lanes(job.archive))

    def store(connection: Connection) -> None:
        outcomes.store_analysis(connection, recording.key, result, model_id, scorer, _id(embedding))
        recordings.update(
            connection, recording.key, segmentation_id=_id(segmentation), corrected=corrected is not None
        )
        _queue_the_rest(connection, job)
        if not refines:
            queue_checks(connection, recording.key, job.lane)

    return store


def refine(job: Job) -> Commit:
    """The second pass where it is due, or else the neural prints of the voices as they are."""
    recording, archive = job.recording, job.archive
    segmentation, embedding = _networks(job)
    outdated = recording.segmentation_id != _id(segmentation) or (embedding and not recording.neural_id)
    store_voices: Commit | None
    would_lose_prints = not embedding and recording.neural_id
    if (
        segmentation
        and outdated
        and not would_lose_prints
        and not (recording.is_sample or recording.corrected)
    ):
        store_voices = _second_pass(job, segmentation, embedding)
    else:
        store_voices = _embed_voices(job, embedding) if embedding else None

    def store(connection: Connection) -> None:
        if store_voices:
            store_voices(connection)
        now = recordings.by_key(connection, recording.key)
        if embedding and _without_print(connection, recording.key, embedding):  # Voices that users pinned.
            jobs.enqueue(connection, job.lane, [recording.key])
            return
        if now.neural_id != archive.neural_id or not (
            now.is_sample or now.corrected or now.segmentation_id == archive.segmentation_id
        ):
            jobs.enqueue(connection, Lane.BOTH_NETWORKS, [recording.key])
        queue_checks(connection, recording.key, job.lane)

    return store


def check_watches(job: Job) -> Commit:
    return partial(watch.store, watch.find(job.core, job.recording))


def link(job: Job) -> Commit:
    follow_names(job.core)
    return partial(linking.store, linking.find(job.core, job.recording.key))


def queue_checks(connection: Connection, key: int, after: Lane) -> None:
    """Once a recording's voices are settled, they are linked to people and checked against the watches."""
    hurries = after in (Lane.UPLOAD, Lane.UPLOAD_NEURAL)
    jobs.enqueue(connection, Lane.UPLOAD_LINK if hurries else Lane.BULK_LINK, [key])
    since = min((speaker.watched_from for speaker in speakers.watched(connection)), default=None)
    if since is not None and any(voice.arrival > since for voice in voices.of_recordings(connection, [key])):
        jobs.enqueue(connection, Lane.WATCH, [key])


def _analyse(
    job: Job, source: Readable, model_id: str, segmentation: NetworkSpec | None, embedding: NetworkSpec | None
) -> Analysis:
    model_path = job.core.scan_indexes.model_path(model_id)
    people = None if job.recording.replaced else job.recording.people
    result = job.runner.call(
        analysis.analyse, source, model_path, segmentation, embedding, people, on_heartbeat=job.on_progress
    )
    check_unchanged(job.core, job.recording, source)
    return result


def _print_again(job: Job) -> Commit:
    """Move a recording whose turns are settled to the archive's model. Only its ACE prints change."""
    core, recording, model_id = job.core, job.recording, job.archive.model_id
    with core.database.read() as connection:
        own = voices.of_recordings(connection, [recording.key])
    source, turns = audio_of(core, recording), [(voice.channel, voice.segments) for voice in own]
    printed = job.runner.call(analysis.print_turns, source, core.scan_indexes.model_path(model_id), turns)
    check_unchanged(core, recording, source)

    def store(connection: Connection) -> None:
        outcomes.store_prints(connection, recording.key, own, [voice.print for voice in printed], model_id)
        _queue_the_rest(connection, job)
        if not core.networks.lanes(job.archive):
            jobs.enqueue(connection, Lane.BULK_LINK, [recording.key])

    return store


def _queue_the_rest(connection: Connection, job: Job) -> None:
    latest, keys = state.read(connection), [job.recording.key]
    if latest.model_id != job.archive.model_id:
        jobs.enqueue(connection, Lane.BULK, keys)
    if latest.neural_id or latest.segmentation_id:
        jobs.enqueue(connection, Lane.UPLOAD_NEURAL if job.lane == Lane.UPLOAD else Lane.BULK_NEURAL, keys)


def _second_pass(job: Job, segmentation: NetworkSpec, embedding: NetworkSpec | None) -> Commit:
    core, recording = job.core, job.recording
    result = _analyse(job, audio_of(core, recording), recording.model_id, segmentation, embedding)

    def store(connection: Connection) -> None:
        outcomes.replace_voices(connection, recording, result.voices, recording.model_id, _id(embedding))
        recordings.update(
            connection,
            recording.key,
            segmentation_id=segmentation.id,
            neural_id=_id(embedding),
            offline=False,
        )

    return store


def _embed_voices(job: Job, embedding: NetworkSpec) -> Commit:
    key = job.recording.key
    with job.core.database.read() as connection:
        lacking = _without_print(connection, key, embedding)
    wanted = [(voice.channel, [Span(*span) for span in voice.surest]) for voice in lacking]
    prints = (
        job.runner.call(analysis.embed, audio_of(job.core, job.recording), wanted, embedding)
        if wanted
        else []
    )

    def store(connection: Connection) -> None:
        for voice, content in zip(lacking, prints, strict=True):
            voices.update(connection, voice.key, neural_id=embedding.id, neural_print=content)
        if lacking:
            voices.touch(connection, key)
            speakers.relink(connection, key)
            recordings.update(connection, key, offline=False)
        recordings.update(connection, key, neural_id=embedding.id)

    return store


def _without_print(connection: Connection, key: int, embedding: NetworkSpec) -> list[Row]:
    return [voice for voice in voices.of_recordings(connection, [key]) if voice.neural_id != embedding.id]


def _networks(job: Job) -> tuple[NetworkSpec | None, NetworkSpec | None]:
    """The archive's segmentation and embedding networks, as far as this process has them."""
    segmentation, embedding = (
        NetworkSpec(loader.source, network.id) if (network := loader.adopted(job.archive)) else None
        for loader in (job.core.networks.segmentation, job.core.networks.embedding)
    )
    return segmentation, embedding


def _id(spec: NetworkSpec | None) -> str | None:
    return spec.id if spec else None
