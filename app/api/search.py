"""Routes that look for people."""

from functools import partial
from typing import Any

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from voxseek.inputs import Identification, Recurrence, Search
from voxseek.results import Comparison, Identified, Recurring, SearchResult

from .arguments import documented, query
from .bodies import NamedClip, clips
from .context import SEARCH, Served

router = APIRouter(prefix="/v1", tags=["Search"], dependencies=SEARCH)

MODEL_FILE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"application/octet-stream": {}}}},
}


class SearchRequest(NamedClip, Search):
    pass


class IdentificationRequest(NamedClip, Identification):
    pass


def model_file(content: bytes) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="speaker.voxseek"'}
    return Response(content, headers=headers, media_type="application/octet-stream")


@router.post("/search", openapi_extra=documented(SearchRequest, files=("file",)))
async def search(request: Request, service: Served) -> SearchResult:
    """Find a person, given as audio, a speaker model, `voice`, `speaker` or `recording`."""
    options = query(request, SearchRequest)
    async with clips(request, "file", name=options.pop("name", None)) as (audio,):
        result = await service.compute(service.archive.search, audio or None, **options)
    service.metrics.observe(result)
    return result


@router.post("/identify", openapi_extra=documented(IdentificationRequest, files=("file",)))
async def identify(request: Request, service: Served) -> Identified:
    """For each voice in the audio or in `recording`, rank the enrolled speakers."""
    options = query(request, IdentificationRequest)
    async with clips(request, "file", name=options.pop("name", None)) as (audio,):
        return await service.compute(service.archive.identify, audio or None, **options)


@router.post("/compare", openapi_extra=documented(files=("first", "second")))
async def compare(request: Request, service: Served) -> Comparison:
    """Do two clips hold the same person?"""
    async with clips(request, "first", "second") as (first, second):
        return await service.compute(service.archive.compare, first, second)


@router.get("/recurring", openapi_extra=documented(Recurrence))
async def recurring(request: Request, service: Served) -> Recurring:
    """Group the archive's voices into people, most talk first. A large archive takes minutes."""
    grouping = partial(service.archive.recurring, **query(request, Recurrence))
    with service.admit("grouping"):
        return await to_thread.run_sync(grouping, limiter=service.grouping)


@router.get("/voices/{id}/model", **MODEL_FILE)
def voice_model(id: str, service: Served) -> Response:
    """A voice as a small file to search with, later or elsewhere."""
    return model_file(service.archive.voice_model(id))
