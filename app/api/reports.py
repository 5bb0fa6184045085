"""Routes for reports on named speakers."""

from functools import partial
from typing import Literal, get_args

from fastapi import APIRouter, Request, Response

from voxseek.inputs import (
    AppearanceExport,
    AppearanceReport,
    CompanionReport,
    Input,
    TalkTimeReport,
    TurnFormat,
)
from voxseek.results import Appearances, Companions, TalkTime

from .arguments import documented, query
from .context import SEARCH, Served
from .downloads import Download, file_responses

router = APIRouter(prefix="/v1", tags=["Reports"], dependencies=SEARCH)


class TableFormat(Input):
    format: Literal["json", "csv"] = "json"


class TalkTimeRequest(TableFormat, TalkTimeReport):
    pass


class CompanionRequest(TableFormat, CompanionReport):
    pass


@router.get(
    "/appearances",
    response_model=Appearances,
    responses=file_responses(*get_args(TurnFormat)),
    openapi_extra=documented(AppearanceExport),
)
async def appearances(request: Request, service: Served) -> Response:
    """Every appearance of these speakers, earliest first, with no limit."""
    return Download(service, partial(service.archive.export_appearances, **query(request, AppearanceExport)))


@router.get(
    "/appearances/clips",
    response_class=Response,
    responses=file_responses("zip"),
    openapi_extra=documented(AppearanceReport),
)
async def appearance_clips(request: Request, service: Served) -> Response:
    """Each turn of these speakers as a WAV file at the source's own quality, in one ZIP file."""
    return Download(service, partial(service.archive.export_clips, **query(request, AppearanceReport)))


@router.get(
    "/talk-time",
    response_model=TalkTime,
    responses=file_responses("csv"),
    openapi_extra=documented(TalkTimeRequest),
)
async def talk_time(request: Request, service: Served) -> TalkTime | Response:
    """How long each speaker talks: in all, or by year, month or label."""
    options = query(request, TalkTimeRequest)
    if options.pop("format", None) == "csv":
        return Download(service, partial(service.archive.export_talk_time, **options))
    return await service.report(service.archive.talk_time, **options)


@router.get(
    "/companions",
    response_model=Companions,
    responses=file_responses("csv"),
    openapi_extra=documented(CompanionRequest),
)
async def companions(request: Request, service: Served) -> Companions | Response:
    """Who appears with whom, most shared recordings first."""
    options = query(request, CompanionRequest)
    if options.pop("format", None) == "csv":
        return Download(service, partial(service.archive.export_companions, **options))
    return await service.report(service.archive.companions, **options)
