"""An open archive: what all services share."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from voxseek.cluster import connection as cluster
from voxseek.common.lazy import Lazy
from voxseek.common.recent import Recent
from voxseek.errors import NotFound
from voxseek.files import s3
from voxseek.runtime.sandbox import Decoder, InProcess, Sandbox
from voxseek.services.shared.networks import Networks
from voxseek.settings import Settings
from voxseek.store import leases, reserve, schema, state
from voxseek.store.audio import AudioStore
from voxseek.store.audit import ReadLog
from voxseek.store.database import Database, database_url

if TYPE_CHECKING:
    from voxseek.model.interfaces import DiarizedVoice
    from voxseek.services.shared.compactor import Compactor
    from voxseek.services.shared.filters import Filters
    from voxseek.services.shared.first_model import FirstModel
    from voxseek.services.shared.scan_indexes import ScanIndexes


class Core:
    # These need numpy or numba, and a listing needs none of them.
    scan_indexes: Lazy[ScanIndexes] = Lazy(f"{__package__}.scan_indexes:ScanIndexes", "database", "settings")
    filters: Lazy[Filters] = Lazy(f"{__package__}.filters:Filters", "database")
    compactor: Lazy[Compactor] = Lazy(f"{__package__}.compactor:Compactor", "database", "settings")
    _first_model: Lazy[FirstModel] = Lazy(f"{__package__}.first_model:FirstModel", "database", "settings")

    def __init__(self, settings: Settings, decoder: Decoder, *, create: bool, serving: bool) -> None:
        self.settings, self.decoder = settings, decoder
        if settings.uploads is not None:
            s3.check_installed()
        if settings.ray is not None:
            cluster.check(settings)
        self.networks = Networks(settings, background=serving)
        self.database = Database(database_url(settings.database, settings.data))
        reserve.leave_free(self.database.file, reserve.OPENING_BYTES)
        try:
            self._prepare(create)
        except BaseException:
            self.database.close()
            raise
        reserve.leave_free(self.database.file, reserve.OPENING_BYTES)  # It may be new.
        self.audio = AudioStore(settings.data / "audio")
        self.recent_clips: Recent[list[DiarizedVoice]] = Recent(8)
        self.read_log = ReadLog(self.database)

    def close(self) -> None:
        try:
            self.read_log.flush()
        finally:
            for name in ("compactor", "scan_indexes"):
                if made := vars(self).get(name):
                    made.close()
            self.database.close()

    def _prepare(self, create: bool) -> None:
        version = schema.schema_version(self.database)
        missing = NotFound(
            f"There is no archive at {self.database.location}. Make one with `voxseek index` or"
            " `voxseek serve`, or name yours with --data."
        )
        if version is None and not create:
            raise missing
        named = self._first_model.content if self.settings.model else None
        self.settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        if version != schema.HEAD:
            schema.migrate(self.database)
        with self.database.read() as connection:
            current = state.find(connection)
        if current is None and not create:
            raise missing
        if current is None or (named and self._first_model.id != current.model_id):
            self._first_model.activate()
        if self.settings.webhook:
            self._record_events()

    def _record_events(self) -> None:
        """From now on every process does, whether it was given the webhook or not."""
        with self.database.read() as connection:
            if leases.find(connection, leases.WEBHOOK):
                return
        with self.database.write() as connection:
            leases.add(connection, leases.WEBHOOK, {})


class Opener:
    """Opens the archive when it is first needed. Only a write creates it."""

    def __init__(self, settings: Settings, *, serving: bool) -> None:
        self.settings, self.serving = settings, serving
        self.decoder: Decoder = (
            Sandbox(patience=settings.patience, spare=2 * settings.threads + 2, attempts=2)
            if serving
            else InProcess()
        )
        self.opened: Core | None = None
        self._opening = threading.Lock()

    def open(self, *, create: bool = False) -> Core:
        if core := self.opened:
            return core
        with self._opening:
            if self.opened is None:
                self.opened = Core(self.settings, self.decoder, create=create, serving=self.serving)
            return self.opened

    def close(self) -> None:
        core, self.opened = self.opened, None
        self.decoder.close()
        if core:
            core.close()


class Service:
    """The base of each group of operations."""

    def __init__(self, opener: Opener) -> None:
        self.settings, self._opener = opener.settings, opener

    @property
    def _core(self) -> Core:
        return self._opener.open()
