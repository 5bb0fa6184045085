"""Indexing files, folders and buckets where they are."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from pydantic import Field

from voxseek.errors import NotFound
from voxseek.files.paths import File, exists, is_object, real_path
from voxseek.results import Result
from voxseek.runtime.background import mapped
from voxseek.runtime.sandbox import InProcess, Sandbox
from voxseek.services.ingest.examining import Sound, examine
from voxseek.services.ingest.folder_refusals import FolderRefusals
from voxseek.services.ingest.placing import Placer, places_under
from voxseek.services.ingest.sheet_dates import DateOrder
from voxseek.services.ingest.sheets import Sheet
from voxseek.services.ingest.sidecars import Sidecars
from voxseek.services.ingest.steady_files import SteadyFiles
from voxseek.services.ingest.survey import Survey
from voxseek.services.ingest.walking import LeftOut, real_roots, walk
from voxseek.services.jobs.backlog import Backlog, Progress
from voxseek.services.jobs.worker import Worker
from voxseek.services.shared.core import Core, Service
from voxseek.services.shared.present import path_text
from voxseek.store import files, jobs, retention, state
from voxseek.store.database import Row, batches

_BATCH_FILES, _BATCH_BYTES, _BATCH_SECONDS = 256, 2**26, 1.0
_WORKERS_A_CHILD = 4  # Hashing a file takes about a tenth of indexing it, and more from a slow disk.
_ERASED = "Its recording was erased. --restore-erased indexes it again."


class Notice(Result):
    path: str
    reason: str


class UnusedRow(Notice):
    line: int


class Imported(Result):
    new: int
    changed: int
    moved: int
    copies: int = Field(description="New files whose sound a recording already has in another file.")
    unchanged: int
    described: int = Field(description="Recordings whose name, date or metadata the sheet changed.")
    transcripts: int = Field(description="Recordings whose words changed with the files beside them.")
    queued: int = Field(description="Recordings that still wait for a worker.")
    audio_hours: float = Field(description="Of all the recordings under the paths that are searchable.")
    offline: list[str] = Field(description="Paths of recordings whose file is out of reach.")
    skipped: list[Notice] = Field(description="What is no audio, or was left out on purpose.")
    damaged: list[Notice] = Field(description="Recordings of which a part could not be decoded.")
    failed: list[Notice]
    unused_rows: list[UnusedRow]


class Outdated(Result):
    """Recordings with the prints of an earlier model, by the state of their audio."""

    in_reach: int = 0
    offline: int = 0
    erased: int = 0


class Import:
    """One run over some paths: `register`, have the `backlog` done, and `report`."""

    def __init__(self, core: Core, roots: Sequence[bytes], sheet: Sheet | None, restore_erased: bool) -> None:
        self._core, self._roots, self._sheet = core, roots, sheet
        self._survey = Survey()
        self._refusals = FolderRefusals(core, roots)
        self._placer = Placer(
            core, roots, self._survey, self._refusals.refused_before, restore_erased=restore_erased
        )
        self._described, self._unused_rows = 0, list[UnusedRow]()
        self._sidecars = Sidecars(core.database, self._survey)
        self.backlog = Backlog(core, self._placer.keys, stage="walking")

    def register(self, steady: SteadyFiles | None = None) -> None:
        """Walk the paths and queue what is new or changed, in batches, so that workers can start at once."""
        placer, refusals, rewritten = self._placer, self._refusals, list[Sound]()
        decoder = self._core.decoder
        children = 1 + self._core.settings.workers // _WORKERS_A_CHILD if isinstance(decoder, Sandbox) else 1
        found = steady.among(self._files_to_open()) if steady else self._files_to_open()
        due = map(placer.without_erased, map(self._without_uploads, found))
        for verdicts in mapped(partial(examine, decoder), due, threads=children):
            refusals.left_out += [verdict for verdict in verdicts if isinstance(verdict, LeftOut)]
            refusals.save()
            sounds = [verdict for verdict in verdicts if isinstance(verdict, Sound)]
            rewritten += [sound for sound in sounds if sound.file.path in placer.known]
            self._settle([sound for sound in sounds if sound.file.path not in placer.known])
        for path in steady.unsteady if steady else ():  # Nothing is learnt of it: it is not gone, nor mended.
            placer.known.pop(path, None)
            refusals.leave_as_it_is(path)
        # What was at a known path may have moved on, so a file counts as edited only after every move.
        self._settle(self._settle(rewritten, only_known=True))
        placer.finish(refused={left_out.path for left_out in refusals.left_out})
        refusals.left_out += self._sidecars.follow(placer.found)
        refusals.finish()
        if self._sheet:
            keys = {path: key for key, path in self._offline().items()} | placer.found
            self._described, unused = self._sheet.apply(self._core.database, keys, self._roots)
            self._unused_rows = [UnusedRow(line=row.line, path=row.path, reason=why) for row, why in unused]

    def report(self) -> Imported:
        placer = self._placer
        with self._core.database.snapshot() as connection:
            rows = files.outcomes(connection, list(placer.keys))
            queued = sum(row.key in placer.keys for row in jobs.waiting_recordings(connection, jobs.INDEXING))
        path_of = {key: path for path, key in reversed(placer.found.items())}
        left_out = [
            *self._refusals.left_out,
            *(LeftOut(path, _ERASED, False) for path in placer.erased),
            *(LeftOut(path_of[row.key], row.error, True) for row in rows if row.error),
        ]
        return Imported(
            **{name: placer.counts[name] for name in ("new", "changed", "moved", "copies", "unchanged")},
            described=self._described,
            transcripts=self._sidecars.changed,
            queued=queued,
            audio_hours=round(sum(row.seconds or 0 for row in rows) / 3600, 4),
            offline=sorted(map(path_text, self._offline().values())),
            skipped=_notices([(one.path, one.reason) for one in left_out if not one.failed]),
            damaged=_notices([(path_of[row.key], _damage(row)) for row in rows if row.damage]),
            failed=_notices([(one.path, one.reason) for one in left_out if one.failed]),
            unused_rows=self._unused_rows,
        )

    def _files_to_open(self) -> Iterator[list[File]]:
        """The first batches are small, to get the workers going."""
        data, database = self._core.settings.data, self._core.database.file
        own = [str(data / "audio"), str(data / "cache")]
        own += [
            f"{database}{suffix}"
            for suffix in ("", "-wal", "-shm", "-journal", ".lock", ".reserve")
            if database
        ]
        batch, most, since = list[File](), 2, time.monotonic()
        for found in walk(self._roots, self._survey, own=list(map(real_path, own))):
            if isinstance(found, LeftOut):
                self._refusals.left_out.append(found)
            elif not (
                self._placer.keep_if_unchanged(found)
                or self._sidecars.hold_back(found)
                or self._refusals.repeat_if_unchanged(found)
            ):
                batch.append(found)
            is_full = len(batch) >= most or sum(file.size for file in batch) > _BATCH_BYTES
            if is_full or (batch and time.monotonic() - since > _BATCH_SECONDS):
                yield batch
                batch, most, since = [], min(2 * most, _BATCH_FILES), time.monotonic()
        yield batch

    def _without_uploads(self, found: list[File]) -> list[File]:
        """An upload that was indexed in place would outlive its erasure. Any process may have stored it."""
        if not (urls := [file.path.decode() for file in found if is_object(file.path)]):
            return found
        with self._core.database.read() as connection:
            uploads = {url.encode() for url in retention.uploads_among(connection, urls)}
        return [file for file in found if file.path not in uploads]

    def _settle(self, sounds: Sequence[Sound], *, only_known: bool = False) -> list[Sound]:
        found, left = self._placer.found, []
        for batch in batches(sounds, _BATCH_FILES):
            left += self._placer.settle(batch, only_known=only_known)
            placed = [sound for sound in batch if sound.file.path in found]
            self.backlog.expect({found[one.file.path]: (one.file.size, one.seconds) for one in placed})
        return left

    def _offline(self) -> dict[int, bytes]:
        """The recordings of these paths that have no file in reach, and where each was last."""
        was_at = {place.recording_key: path for path, place in self._placer.known.items()}
        was_at |= {key: path for path, key in self._placer.found.items()}
        with self._core.database.read() as connection:
            return {key: was_at[key] for key in files.offline(connection) if key in was_at}


class Imports(Service):
    def index(
        self,
        *paths: str | os.PathLike[str],
        metadata: str | os.PathLike[str] | None = None,
        dates: DateOrder | None = None,
        restore_erased: bool = False,
        wait: bool = True,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> Imported:
        run = self.start_import(*paths, metadata=metadata, dates=dates, restore_erased=restore_erased)
        run.register()
        if wait:
            run.backlog.finish(Worker(self._core, InProcess()), work=True, on_progress=on_progress)
        return run.report()

    def start_import(
        self,
        *paths: str | os.PathLike[str],
        metadata: str | os.PathLike[str] | None = None,
        dates: DateOrder | None = None,
        restore_erased: bool = False,
    ) -> Import:
        """Check what `index` is asked to do, for a caller that brings its own workers."""
        roots = real_roots(paths)
        sheet = None if metadata is None else Sheet(metadata, dates)
        for root in roots:
            if not exists(root) and not self._has_recordings_in(root):
                raise NotFound(f"{path_text(root)} is not there.")
        return Import(self._opener.open(create=True), roots, sheet, restore_erased)

    def backlog(self) -> Backlog:
        """Every queued job, for a caller that brings its own workers."""
        return Backlog(self._core)

    def on_earlier_models(self) -> Outdated:
        """What `reindex` has not moved, or cannot."""
        with self._core.database.read() as connection:
            return Outdated(**files.on_other_models(connection, state.read(connection).model_id))

    def _has_recordings_in(self, root: bytes) -> bool:
        """A path that once was indexed is out of reach, not mistyped."""
        try:
            return bool(places_under(self._core, [root]))
        except NotFound:
            return False


def _notices(found: Sequence[tuple[bytes, str]]) -> list[Notice]:
    return [Notice(path=path_text(path), reason=reason) for path, reason in sorted(found)]


def _damage(recording: Row) -> str:
    lost = sum(end - start for start, end in recording.damage)
    return (
        f"{lost:,.1f} s could not be decoded, first at {recording.damage[0][0]:,.1f} s. The rest is indexed."
    )
