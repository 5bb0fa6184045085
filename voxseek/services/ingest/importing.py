"""Indexing files and folders where they are."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from pydantic import Field

from voxseek.errors import NotFound
from voxseek.results import Result
from voxseek.runtime.sandbox import InProcess
from voxseek.services.ingest.probing import Sound
from voxseek.services.ingest.registering import Register
from voxseek.services.ingest.sheet_dates import DateOrder
from voxseek.services.ingest.sheets import Sheet
from voxseek.services.ingest.verdicts import Examiner
from voxseek.services.ingest.walking import LeftOut, real_roots, walk
from voxseek.services.jobs.backlog import Backlog, Progress
from voxseek.services.jobs.worker import Worker
from voxseek.services.shared.core import Core, Service
from voxseek.services.shared.local_files import File
from voxseek.services.shared.present import path_text
from voxseek.services.shared.sources import is_unchanged
from voxseek.store import files, jobs, state
from voxseek.store.database import Row, batches

_BATCH_FILES, _BATCH_SECONDS = 256, 1.0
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
    unchanged: int
    described: int = Field(description="Recordings whose name, date or metadata the sheet changed.")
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

    def __init__(self, core: Core, roots: Sequence[Path], sheet: Sheet | None, restore_erased: bool) -> None:
        self._core, self._roots, self._sheet = core, roots, sheet
        self._register = Register(core.database, roots, restore_erased=restore_erased)
        self._examiner = Examiner(core.decoder, core.settings.data / "cache")
        self._left_out: list[LeftOut] = []
        self._absent: list[Row] = []
        self._described, self._unused_rows = 0, list[UnusedRow]()
        self.backlog = Backlog(core, self._register.outcomes, stage="walking")

    def register(self) -> None:
        """Walk the paths and queue what is new or changed, in batches, so that workers can start at once."""
        register, altered = self._register, list[Sound]()
        for batch in self._unsettled():
            sounds = self._examine(register.without_erased(batch))
            altered += [sound for sound in sounds if sound.file.path in register.known]
            self._settle([sound for sound in sounds if sound.file.path not in register.known])
        # What was at a known path may have moved on, so these wait until every move has been seen.
        moved = {one for part in batches(altered, _BATCH_FILES) for one in self._settle(part, True)}
        for part in batches([sound for sound in altered if sound not in moved], _BATCH_FILES):
            self._settle(part, False)
        self._mark_reach()
        if self._sheet:
            self._describe(self._sheet)

    def report(self) -> Imported:
        outcomes = self._register.outcomes
        with self._core.database.snapshot() as connection:
            rows = files.outcomes(connection, list(outcomes))
            queued = sum(row.key in outcomes for row in jobs.waiting_recordings(connection, jobs.INDEXING))
            absent = files.outcomes(connection, [row.key for row in self._absent])
        was_at = {row.key: row.path for row in self._absent}
        offline = [row.path or was_at[row.key] for row in absent if row.offline]
        rows = [row for row in rows if row.path]
        left_out = [
            *self._left_out,
            *(LeftOut(path, _ERASED, False) for path in self._register.erased),
            *(LeftOut(row.path, row.error, True) for row in rows if row.error),
        ]
        counts = Counter(outcomes.values())
        return Imported(
            new=counts["new"],
            changed=counts["changed"],
            moved=counts["moved"],
            unchanged=counts["unchanged"],
            described=self._described,
            queued=queued,
            audio_hours=round(sum(row.seconds or 0 for row in rows) / 3600, 4),
            offline=sorted(map(path_text, offline + [row.path for row in rows if row.offline])),
            skipped=_notices([(path, reason) for path, reason, failed in left_out if not failed]),
            damaged=_notices([(row.path, _damage(row)) for row in rows if row.damage]),
            failed=_notices([(path, reason) for path, reason, failed in left_out if failed]),
            unused_rows=self._unused_rows,
        )

    def _unsettled(self) -> Iterator[list[File]]:
        """The files that have to be opened. The first batches are small, to get the workers going."""
        data, database = self._core.settings.data, self._core.database.file
        own = [data / "audio", data / "cache"]
        own += [
            Path(f"{database}{suffix}") for suffix in ("", "-wal", "-shm", "-journal", ".lock") if database
        ]
        batch, size, since = list[File](), 2, time.monotonic()
        for found in walk(self._roots, own=own):
            recording = self._register.known.get(found.path)
            if isinstance(found, LeftOut):
                self._left_out.append(found)
            elif recording and is_unchanged(recording, found):
                self._register.keep(recording)
            elif refusal := self._examiner.refused_before(found):
                self._left_out.append(refusal)
            else:
                batch.append(found)
            if len(batch) >= size or (batch and time.monotonic() - since > _BATCH_SECONDS):
                yield batch
                batch, size, since = [], min(2 * size, _BATCH_FILES), time.monotonic()
        yield batch

    def _examine(self, batch: Sequence[File]) -> list[Sound]:
        verdicts = self._examiner.examine(batch)
        self._left_out += [verdict for verdict in verdicts if isinstance(verdict, LeftOut)]
        return [verdict for verdict in verdicts if isinstance(verdict, Sound)]

    def _settle(self, sounds: Sequence[Sound], only_moves: bool = False) -> list[Sound]:
        settled = self._register.settle(sounds, only_moves=only_moves) if sounds else {}
        self.backlog.expect({key: (sound.file.size, sound.seconds) for key, sound in settled.items()})
        return list(settled.values())

    def _mark_reach(self) -> None:
        register, refused = self._register, {left_out.path for left_out in self._left_out}
        refused.update(register.erased)
        back = []
        for row in register.known.values():
            outcome = register.outcomes.get(row.key)
            if outcome is None or (outcome == "unchanged" and row.offline):
                if row.path not in refused and row.key not in register.displaced and _is_readable(row.path):
                    back += [row] if row.offline else []
                elif outcome is None:
                    self._absent.append(row)
        register.mark([row for row in self._absent if not row.offline], offline=True)
        register.mark(back, offline=False)

    def _describe(self, sheet: Sheet) -> None:
        with self._core.database.read() as connection:
            rows = files.with_keys(connection, [*self._register.outcomes, *(row.key for row in self._absent)])
        keys = {row.path: row.key for row in rows if row.path}
        self._described, unused = sheet.apply(self._core.database, keys, self._roots)
        self._unused_rows = [UnusedRow(line=row.line, path=row.path, reason=why) for row, why in unused]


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
        sheet = None if metadata is None else Sheet(Path(metadata), dates)
        for root in roots:
            if not os.path.lexists(root) and not self._has_recordings_in(root):
                raise NotFound(f"{path_text(os.fsencode(root))} is not there.")
        return Import(self._opener.open(create=True), roots, sheet, restore_erased)

    def backlog(self) -> Backlog:
        """Every queued job, for a caller that brings its own workers."""
        return Backlog(self._core)

    def on_earlier_models(self) -> Outdated:
        """What `reindex` has not moved, or cannot."""
        with self._core.database.read() as connection:
            return Outdated(**files.on_other_models(connection, state.read(connection).model_id))

    def _has_recordings_in(self, root: Path) -> bool:
        """A path that once was indexed is out of reach, not mistyped."""
        try:
            return bool(Register(self._core.database, [root], restore_erased=False).known)
        except NotFound:
            return False


def _is_readable(path: bytes) -> bool:
    return os.access(path, os.R_OK) and Path(os.fsdecode(path)).is_file()


def _notices(found: Sequence[tuple[bytes, str]]) -> list[Notice]:
    return [Notice(path=path_text(path), reason=reason) for path, reason in sorted(found)]


def _damage(recording: Row) -> str:
    lost = sum(end - start for start, end in recording.damage)
    return (
        f"{lost:,.1f} s could not be decoded, first at {recording.damage[0][0]:,.1f} s. The rest is indexed."
    )
