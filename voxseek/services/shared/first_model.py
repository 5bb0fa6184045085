"""The model that an archive starts with."""

from pathlib import Path

from voxseek.errors import Conflict, InvalidModel
from voxseek.model.file import load_model, model_id, packaged_model
from voxseek.settings import Settings
from voxseek.store import recordings, state
from voxseek.store.database import Database


def model_content(path: Path | None) -> bytes:
    try:
        return path.read_bytes() if path else packaged_model()
    except OSError as error:
        raise InvalidModel(f"Cannot read the model {path}: {error.strerror}.") from error


class FirstModel:
    """The one that `--model` names, or else the packaged one."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._path = database, settings.model
        self.content = model_content(settings.model)
        self.id = model_id(self.content)

    def activate(self) -> None:
        recipe = load_model(self.content).recipe
        with self._database.write() as connection:
            if recordings.is_empty(connection):
                state.activate_model(connection, self.id, recipe, self.content)
            elif state.read(connection).model_id != self.id:
                raise Conflict(
                    f"The archive at {self._database.location} uses another model. Leave out --model, use"
                    f" another --data, or move it with `voxseek reindex --model {self._path}`."
                )
