"""An open archive: what all services share."""

import threading
from pathlib import Path

from voxseek.cluster import connection as cluster
from voxseek.errors import Conflict, InvalidModel, NotFound
from voxseek.model.file import load_model, model_id, packaged_model
from voxseek.runtime.sandbox import Decoder, InProcess, Sandbox
from voxseek.services.shared.compactor import Compactor
from voxseek.services.shared.filters import Filters
from voxseek.services.shared.networks import Networks
from voxseek.services.shared.scan_indexes import ScanIndexes
from voxseek.settings import Settings
from voxseek.store import recordings, reserve, schema, state
from voxseek.store.audio import AudioStore
from voxseek.store.audit import ReadLog
from voxseek.store.database import Database, database_url


def model_content(path: Path | None) -> bytes:
    try:
        return path.read_bytes() if path else packaged_model()
    except OSError as error:
        raise InvalidModel(f"Cannot read the model {path}: {error.strerror}.") from error


class Core:
    def __init__(self, settings: Settings, decoder: Decoder, *, create: bool, serving: bool) -> None:
        self.settings, self.decoder = settings, decoder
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
        self.scan_indexes = ScanIndexes(self.database, settings)
        self.filters = Filters(self.database)
        self.read_log = ReadLog(self.database)
        self.compactor = Compactor(self.database, settings)

    def close(self) -> None:
        try:
            self.read_log.flush()
        finally:
            self.compactor.close()
            self.scan_indexes.close()
            self.database.close()

    def _prepare(self, create: bool) -> None:
        version = schema.schema_version(self.database)
        missing = NotFound(
            f"There is no archive at {self.database.location}. Make one with `voxseek index` or"
            " `voxseek serve`, or name yours with --data."
        )
        if version is None and not create:
            raise missing
        named = model_content(self.settings.model) if self.settings.model else None
        self.settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        if version != schema.HEAD:
            schema.migrate(self.database)
        with self.database.read() as connection:
            current = state.find(connection)
        if current is None and not create:
            raise missing
        if current is None or (named and model_id(named) != current.model_id):
            self._start_with(named or packaged_model())

    def _start_with(self, content: bytes) -> None:
        recipe = load_model(content).recipe
        with self.database.write() as connection:
            if recordings.is_empty(connection):
                state.activate_model(connection, model_id(content), recipe, content)
            elif state.read(connection).model_id != model_id(content):
                raise Conflict(
                    f"The archive at {self.database.location} uses another model. Leave out --model, use"
                    f" another --data, or move it with `voxseek reindex --model {self.settings.model}`."
                )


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
