"""The model file: one versioned archive of plain arrays, named by its hash."""

import dataclasses
import hashlib
import importlib
import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from importlib import resources
from typing import Any

import numpy as np

from voxseek.common.component import Component
from voxseek.errors import InvalidModel
from voxseek.features.frames import FrontEnd
from voxseek.model.parts import Diarizer, Scorer, Ubm

FORMAT = 1

# What format 1 calls these fields.
_STORED_NAMES = {
    "ubm": "background",
    "diarizer": "splitter",
    "scorer": "comparer",
    "merge_classifier": "joiner",
    "vad": "detector",
    "block_embedding": "space",
}
_FIELD_NAMES = {stored: name for name, stored in _STORED_NAMES.items()}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError)

# Importing a family's module registers its kinds. A file can name no other code.
_FAMILIES = {
    "default": "voxseek.model.kinds",
    "search": "voxseek.model.ace",
    "voices": "voxseek.voices.diarizer",
    "paper": "voxseek.paper.kinds",
}


@dataclass(frozen=True)
class Model(Component, kind="model"):
    """All that is trained."""

    recipe: str
    front_end: FrontEnd
    ubm: Ubm
    diarizer: Diarizer
    scorer: Scorer


def model_id(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def packaged_model() -> bytes:
    return (resources.files("voxseek.model") / "default.npz").read_bytes()


def dump_model(model: Component) -> bytes:
    arrays: dict[str, Any] = {}
    manifest = json.dumps({"format": FORMAT, "model": _described(model, "model", arrays)})
    file = io.BytesIO()
    np.savez(file, manifest=np.frombuffer(manifest.encode(), np.uint8), **arrays)
    return file.getvalue()


def load_model(content: bytes) -> Model:
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as arrays:
            # numpy would parse an array before its checksum is seen.
            if damaged := zipfile.ZipFile(io.BytesIO(content)).testzip():
                raise zipfile.BadZipFile(f"{damaged} is damaged")
            manifest = json.loads(arrays["manifest"].tobytes())
            if manifest["format"] != FORMAT:
                raise InvalidModel(f"The model has format {manifest['format']}: upgrade Voxseek to use it.")
            model = _built(manifest["model"], arrays)
    except _DAMAGE as error:
        raise InvalidModel(f"This is not a whole model file from `voxseek train` ({error}).") from error
    if not isinstance(model, Model):
        raise InvalidModel("The file holds only a part of a model.")
    return model


def _described(value: Any, path: str, arrays: dict[str, Any]) -> dict[str, Any]:
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return {"array": path}
    if isinstance(value, Component) and dataclasses.is_dataclass(value):
        names = {
            _STORED_NAMES.get(one.name, one.name): one.name for one in dataclasses.fields(value) if one.init
        }
        fields = {
            key: _described(getattr(value, name), f"{path}.{key}", arrays) for key, name in names.items()
        }
        return {"kind": value.kind, "fields": fields}
    if isinstance(value, tuple):
        return {"items": [_described(item, f"{path}.{n}", arrays) for n, item in enumerate(value)]}
    return {"value": value}


def _built(node: dict[str, Any], arrays: Any) -> Any:
    if "array" in node:
        return arrays[node["array"]]
    if "items" in node:
        return tuple(_built(item, arrays) for item in node["items"])
    if "kind" not in node:
        return node["value"]
    if node["kind"] not in Component.kinds:
        importlib.import_module(_FAMILIES[node["kind"].partition("/")[0]])
    fields = {_FIELD_NAMES.get(key, key): _built(item, arrays) for key, item in node["fields"].items()}
    return Component.kinds[node["kind"]](**fields)
