"""Routes for who speaks when."""

from functools import partial
from typing import get_args

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from voxseek.common import limits
from voxseek.errors import InvalidInput
from voxseek.inputs import Formatting, Input, Paging, TurnChange, TurnExport, TurnFormat
from voxseek.results import TurnPage, Turns

from .arguments import documented, json_body, query
from .bodies import document
from .context import SEARCH, WRITE, Served
from .downloads import Download, file_responses
from .waiting import settled

router = APIRouter(prefix="/v1", tags=["Turns"])


class TurnListing(TurnExport, Paging):
    limit: int = Field(default=25, ge=1, le=limits.HITS, description="Recordings to return.")


class ChangeOptions(Input):
    wait: bool = Field(default=False, description="Answer when the workers have done their part too.")


class ReplacementOptions(ChangeOptions):
    names: bool = Field(default=False, description="Take the file's labels as speakers' names.")


@router.get(
    "/recordings/{id}/turns",
    dependencies=SEARCH,
    response_model=Turns,
    responses=file_responses(*get_args(TurnFormat)),
    openapi_extra=documented(Formatting),
)
def turns(id: str, request: Request, service: Served) -> Turns | Response:
    """Who speaks when, in time order."""
    options = query(request, Formatting)
    if options.get("format", "json") == "json":
        return service.archive.turns(id)
    return Download(service, partial(service.archive.export_turns, id, **options))


@router.get(
    "/turns",
    dependencies=SEARCH,
    response_model=TurnPage,
    responses=file_responses("csv", "rttm", "edl"),
    openapi_extra=documented(TurnListing),
)
def all_turns(request: Request, service: Served) -> TurnPage | Response:
    """The turns of a page of recordings. With a `format` and no paging, those of all that match."""
    options = query(request, TurnListing)
    if "format" in options and options.keys().isdisjoint(Paging.model_fields):
        return Download(service, partial(service.archive.export_turns, **options))
    if options.get("format", "json") != "json":
        raise InvalidInput("Only JSON comes in pages. Leave out cursor and limit.")
    return service.archive.all_turns(**{k: v for k, v in options.items() if k not in Formatting.model_fields})


@router.put(
    "/recordings/{id}/turns",
    dependencies=WRITE,
    openapi_extra=documented(ReplacementOptions, files=("file",)),
)
async def replace_turns(id: str, request: Request, service: Served) -> Turns:
    """Put your own turns in place: RTTM, Audacity labels or the JSON of this route."""
    options = query(request, ReplacementOptions)
    await service.compute(
        service.archive.replace_turns, id, await document(request), **options | {"wait": False}
    )
    return await _turns_when_done(id, request, service, options.get("wait", False))


@router.patch(
    "/recordings/{id}/turns", dependencies=WRITE, openapi_extra=documented(ChangeOptions, body=TurnChange)
)
async def change_turns(id: str, request: Request, service: Served) -> Turns:
    """Give a stretch to a voice, a new one or nobody; join voices; or say how many people talk."""
    options, change = query(request, ChangeOptions), await json_body(request, TurnChange)
    await service.compute(service.archive.change_turns, id, wait=False, **change)
    return await _turns_when_done(id, request, service, options.get("wait", False))


async def _turns_when_done(id: str, request: Request, service: Served, wait: bool) -> Turns:
    if wait:
        await settled(request, service.archive, id)
    return await run_in_threadpool(service.archive.turns, id)
