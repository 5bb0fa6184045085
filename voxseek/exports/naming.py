"""Tells recordings of one name apart. Folders often hold a 0531.mp3 for each year."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from voxseek.results import Place, Recording


class Listed(NamedTuple):
    id: str
    name: str
    path: str | None


def distinct_names(
    listed: Iterable[Place | Recording | Listed], written: Callable[[str], str] = str
) -> dict[str, str]:
    """For each recording's id, a name as `written` that no other of these recordings has."""
    namesakes: dict[str, dict[str, Place | Recording | Listed]] = defaultdict(dict)
    for one in listed:
        namesakes[written(one.name)][one.recording_id if isinstance(one, Place) else one.id] = one
    names: dict[str, str] = {}
    for name, group in namesakes.items():
        by_folder = (list(map(written, tried)) for tried in _with_folders(list(group.values())))
        by_id = [f"{name}#{recording_id}" for recording_id in group]
        chosen = next((tried for tried in by_folder if len(set(tried)) == len(group)), by_id)
        names.update(zip(group, chosen, strict=True))
    return names


def _with_folders(group: Sequence[Place | Recording | Listed]) -> Iterator[list[str]]:
    """Their names, under none of their folders at first and then under ever more."""
    folders = [PurePath(one.path or "").parent.parts[1:] for one in group]
    for depth in range(max(map(len, folders)) + 1):
        yield [
            "/".join([*parts[max(0, len(parts) - depth) :], one.name])
            for one, parts in zip(group, folders, strict=True)
        ]
