"""Query strings and JSON bodies, checked against the engine's own input models and documented from them."""

import json
import re
from functools import cache
from typing import Any

from fastapi import Request

from voxseek.errors import InvalidInput, TooLarge
from voxseek.inputs import Input

from .bodies import chunks

_PREFIXES = {"metadata": "meta.", "contains": "contains."}  # of the fields that are given as PREFIX.KEY=VALUE
_JSON_BYTES = 2**22
_CLEARED = {"recorded_at": "", "watch": 0}  # What a JSON null means.
_BINARY = {"type": "string", "format": "binary"}


def refuse_undeclared(request: Request) -> None:
    """What a route would ignore may be a condition that the caller relies on, such as dry_run."""
    declared = request.scope["route"].openapi_extra or {}
    if request.query_params and "parameters" not in declared:
        raise InvalidInput(f"This route takes no parameters, but got {', '.join(request.query_params)}.")
    has_body = request.headers.get("content-length", "0") != "0" or "transfer-encoding" in request.headers
    if has_body and "requestBody" not in declared:
        raise InvalidInput("This route takes no body. Put its parameters in the query string.")


def query(request: Request, model: type[Input]) -> dict[str, Any]:
    """The parameters that were given, as keywords for `Archive`. `meta.KEY=` fills `metadata`."""
    given: dict[str, Any] = {}
    for name, value in request.query_params.multi_items():
        if name in _PREFIXES:
            raise InvalidInput(f"Write {name} as {_PREFIXES[name]}KEY=VALUE.")
        if field := next((field for field, prefix in _PREFIXES.items() if name.startswith(prefix)), None):
            given.setdefault(field, {}).setdefault(name.removeprefix(_PREFIXES[field]), []).append(value)
        elif name in _repeatable(model):
            given.setdefault(name, []).append(value)
        elif given.setdefault(name, value) != value:
            raise InvalidInput(f"{name} is given twice, with different values.")
    return model.checked(**given).model_dump(exclude_unset=True)


@cache
def _repeatable(model: type[Input]) -> set[str]:
    parameters = documented(model)["parameters"]
    return {one["name"] for one in parameters if one["schema"].get("type") == "array"}


async def json_body(request: Request, model: type[Input]) -> dict[str, Any]:
    content = bytearray()
    with request.app.state.service.admit("change") as transfer:
        async for chunk in chunks(request, transfer):
            content += chunk
            if len(content) > _JSON_BYTES:
                raise TooLarge(f"The body is larger than the limit of {_JSON_BYTES // 2**20} MB.")
    try:
        fields = json.loads(content, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The body is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise InvalidInput("The body must be a JSON object.")
    fields |= {name: cleared for name, cleared in _CLEARED.items() if fields.get(name, cleared) is None}
    return model.checked(**fields).model_dump(exclude_unset=True)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if fields.setdefault(name, value) is not value and fields[name] != value:
            raise InvalidInput(f"{name} is given twice, with different values.")
    return fields


def documented(
    parameters: type[Input] | None = None, *, body: type[Input] | None = None, files: tuple[str, ...] = ()
) -> dict[str, Any]:
    """The `openapi_extra` of a route that reads these by itself."""
    extra: dict[str, Any] = {}
    if parameters:
        schema = parameters.model_json_schema()
        required = schema.get("required", [])
        extra["parameters"] = [
            _parameter(name, field, name in required) for name, field in schema["properties"].items()
        ]
    if body:
        extra["requestBody"] = {
            "required": True,
            "content": {"application/json": {"schema": body.model_json_schema()}},
        }
    if files:
        form = {
            "multipart/form-data": {"schema": {"type": "object", "properties": dict.fromkeys(files, _BINARY)}}
        }
        raw = {"application/octet-stream": {"schema": _BINARY}} if len(files) == 1 else {}
        extra["requestBody"] = {"content": raw | form}
    return extra


def _parameter(name: str, field: dict[str, Any], required: bool) -> dict[str, Any]:
    description = field.pop("description", "")
    if prefix := _PREFIXES.get(name):
        example = json.dumps({f"{prefix}show": "news"})
        description += f" Any number of {prefix}KEY=VALUE, such as {example}. A key may be repeated."
        field = {
            "type": "object",
            "propertyNames": {"pattern": f"^{re.escape(prefix)}.+"},
            "additionalProperties": {"type": "string"},
            "default": {},
        }
    elif "anyOf" in field:  # A query string has no null.
        field = field["anyOf"][0]
    return {"name": name, "in": "query", "required": required, "description": description, "schema": field}
