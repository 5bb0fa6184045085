"""A recording's metadata, which users call labels. A key holds one value as text, and several as a list."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from voxseek.common import limits
from voxseek.errors import InvalidInput

Values = str | list[str]


def values_of(held: str | Sequence[str] | None) -> list[str]:
    return [] if held is None else [held] if isinstance(held, str) else list(held)


def packed(values: Iterable[str]) -> Values:
    """Each value once, in order."""
    distinct = list({_composed(value): value for value in values}.values())
    return distinct[0] if len(distinct) == 1 else distinct


def folded(text: str) -> str:
    return _composed(text.casefold())


def changed(
    metadata: Mapping[str, Values],
    put: Mapping[str, Values | None],
    add: Mapping[str, Values] = {},
    remove: Mapping[str, Values] = {},
) -> dict[str, Values]:
    """`put` replaces all that a key holds, and the others change single values. A key with none goes."""
    held = {key: values_of(values) for key, values in {**metadata, **put}.items()}
    for key, values in add.items():
        held[key] = held.get(key, []) + values_of(values)
    for key in remove.keys() & held.keys():
        gone = set(map(_composed, values_of(remove[key])))
        held[key] = [value for value in held[key] if _composed(value) not in gone]
    return _within_limits({key: packed(values) for key, values in held.items() if values})


def _within_limits(metadata: dict[str, Values]) -> dict[str, Values]:
    if len(metadata) > limits.METADATA_KEYS:
        raise InvalidInput(f"A recording takes at most {limits.METADATA_KEYS} metadata keys.")
    if any(len(values_of(values)) > limits.METADATA_VALUES for values in metadata.values()):
        raise InvalidInput(f"A metadata key takes at most {limits.METADATA_VALUES} values.")
    return metadata


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
