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
from voxseek.model.interfaces import Diarizer, Scorer, Ubm

FORMAT = 1

# By kind, the fields that format 1 stores under another name.
_STORED_NAMES = {
    "model": {"ubm": "background", "diarizer": "splitter", "scorer": "comparer"},
    "voices/windows": {"vad": "detector", "block_embedding": "space", "merge_classifier": "joiner"},
    "default/gmm": {"covariances": "variances"},
    "paper/comparer": {"ubm": "background"},
}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError)

# Importing a family's modules registers its kinds. A file can name no other code.
_FAMILIES = {
    "default": ("features.cepstra", "model.supervector", "model.ubm"),
    "search": ("model.ace",),
    "voices": ("voices.diarizer",),
    "paper": ("paper.scorer", "paper.ubm"),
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
    if isinstance(value, Component):
        fields = {
            stored: _described(getattr(value, name), f"{path}.{stored}", arrays)
            for stored, name in _field_names(type(value)).items()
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
        for module in _FAMILIES[node["kind"].partition("/")[0]]:
            importlib.import_module(f"voxseek.{module}")
    component = Component.kinds[node["kind"]]
    names = _field_names(component)
    return component(**{names[stored]: _built(item, arrays) for stored, item in node["fields"].items()})


def _field_names(component: Any) -> dict[str, str]:
    """From each field's name in the file to its name in the class."""
    stored = _STORED_NAMES.get(component.kind, {})
    return {stored.get(one.name, one.name): one.name for one in dataclasses.fields(component)}
