"""An open archive: what all services share."""

import threading
from functools import cached_property
from pathlib import Path

from voxseek.cluster import connection as cluster
from voxseek.errors import Conflict, InvalidModel, NotFound
from voxseek.model.file import load_model, model_id, packaged_model
from voxseek.runtime.sandbox import InProcess, Sandbox
from voxseek.services.search.clips import Decoder
from voxseek.services.shared.filters import Filters
from voxseek.services.shared.networks import Networks
from voxseek.services.shared.scan_indexes import ScanIndexes
from voxseek.settings import Settings
from voxseek.store import recordings, schema, state
from voxseek.store.audio import AudioStore
from voxseek.store.audit import ReadLog
from voxseek.store.database import Database, database_url
from voxseek.store.tables import archive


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
        try:
            self._prepare(create)
        except BaseException:
            self.database.close()
            raise
        self.audio = AudioStore(settings.data / "audio")
        self.scan_indexes = ScanIndexes(self.database, settings)
        self.filters = Filters(self.database)
        self.read_log = ReadLog(self.database)

    def close(self) -> None:
        try:
            self.read_log.flush()
        finally:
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
            current = connection.execute(archive.select()).first()
        if current is None and not create:
            raise missing
        if current is None or (named and model_id(named) != current.model_id):
            self._start_with(named or packaged_model())

    def _start_with(self, content: bytes) -> None:
        recipe = load_model(content).recipe
        with self.database.write() as connection:
            if recordings.first(connection) is None:
                state.activate_model(connection, model_id(content), recipe, content)
            elif state.read(connection).model_id != model_id(content):
                raise Conflict(
                    f"The archive at {self.database.location} uses another model. Leave out --model, use"
                    f" another --data, or move it with `voxseek reindex --model {self.settings.model}`."
                )


class Service:
    """One side of `Archive`. The archive is opened when first needed, and only a write creates it."""

    def __init__(self, settings: Settings, *, serving: bool) -> None:
        self.settings, self._serving = settings, serving
        self._opened: Core | None = None
        self._opening = threading.Lock()

    @cached_property
    def _decoder(self) -> Decoder:
        if self._serving:
            return Sandbox(patience=self.settings.patience, spare=2 * self.settings.threads + 2)
        return InProcess()

    @property
    def _core(self) -> Core:
        return self._opened or self._open(create=False)

    def _open(self, *, create: bool) -> Core:
        with self._opening:
            if self._opened is None:
                self._opened = Core(self.settings, self._decoder, create=create, serving=self._serving)
            return self._opened
