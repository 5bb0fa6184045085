"""The speaker model: a person's prints as a small file, to search with later or elsewhere."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import ConfigDict, Field, ValidationError

from voxseek.audio.source import Source
from voxseek.errors import InvalidModel
from voxseek.inputs import Input
from voxseek.neural.prints import direction
from voxseek.services.search.speaker_query import MAX_SAMPLES, SpeakerQuery
from voxseek.services.shared.scan_indexes import View
from voxseek.store.database import Row

_MAGIC = b"voxseek speaker model 1\n"
_MAX_BYTES = 2**22


class _Sample(Input):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    seconds: float = Field(gt=0, le=1e6)
    model: str
    print: bytes
    neural_model: str | None
    neural_print: bytes | None


class _File(Input):
    samples: Annotated[list[_Sample], Field(min_length=1, max_length=MAX_SAMPLES)]


def dump(voices: Sequence[Row]) -> bytes:
    samples = [
        _Sample(
            seconds=voice.seconds,
            model=voice.model_id,
            print=voice.print,
            neural_model=voice.neural_id,
            neural_print=voice.neural_print,
        )
        for voice in voices
    ]
    return _MAGIC + _File(samples=samples).model_dump_json().encode()


def is_speaker_model(source: Source) -> bool:
    return _head(source, len(_MAGIC) - 2) == _MAGIC[:-2]


def load(source: Source, views: Sequence[View], *, neural: bool) -> SpeakerQuery:
    damaged = InvalidModel("The speaker model is damaged, or from a newer Voxseek. Download it again.")
    header, _, body = _head(source, _MAX_BYTES).partition(b"\n")
    try:
        samples = _File.model_validate_json(body).samples
    except ValidationError:
        raise damaged from None
    if header.strip() != _MAGIC.strip():
        raise damaged
    query, archive = SpeakerQuery(sum(sample.seconds for sample in samples)), views[0].state
    for view in views:
        scorer = view.model.scorer
        if prints := [sample.print for sample in samples if sample.model == view.model_id]:
            if any(len(content) != scorer.print_bytes for content in prints):
                raise damaged
            own = np.frombuffer(b"".join(prints), np.uint8).reshape(len(prints), -1)
            with np.errstate(all="ignore"):
                if not np.isfinite(scorer.query(prints).exact(own)).all():
                    raise damaged
            query.samples[view.model_id] = list(prints)
    if not query.samples:
        raise InvalidModel(
            f"The speaker model was made with model {samples[0].model}, but this archive uses"
            f" {archive.model_id}. Search with audio of the person instead."
        )
    embedded = [
        (s.neural_print, s.seconds) for s in samples if s.neural_print and s.neural_model == archive.neural_id
    ]
    if any(len(content) != archive.neural_bytes for content, _ in embedded):
        raise damaged
    if embedded and neural:
        query.direction = direction(
            [content for content, _ in embedded], [seconds for _, seconds in embedded]
        )
    return query


def _head(source: Source, size: int) -> bytes:
    if isinstance(source, bytes):
        return source[:size]
    with source.open("rb") as file:
        return file.read(size)
