"""Routes that look for people."""

from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import Field

from voxseek.errors import InvalidInput
from voxseek.inputs import Identification, Search
from voxseek.results import Comparison, Identified, SearchResult

from .arguments import documented, query
from .bodies import NamedClip, clips
from .context import SEARCH, Served
from .downloads import Download, file_responses

router = APIRouter(prefix="/v1", tags=["Search"], dependencies=SEARCH)

MODEL_FILE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"application/octet-stream": {}}}},
}


class SearchRequest(NamedClip, Search):
    format: Literal["json", "csv", "rttm", "audacity"] = "json"
    all_matches: bool = Field(default=False, description="In a file, add all further matches to the page.")


class IdentificationRequest(NamedClip, Identification):
    pass


def model_file(content: bytes) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="speaker.voxseek"'}
    return Response(content, headers=headers, media_type="application/octet-stream")


@router.post(
    "/search",
    response_model=SearchResult,
    responses=file_responses("csv", "rttm"),
    openapi_extra=documented(SearchRequest, files=("file",)),
)
async def search(request: Request, service: Served) -> SearchResult | Response:
    """Find a person, given as audio, a speaker model, `voice`, `speaker` or `recording`."""
    options = query(request, SearchRequest)
    name, format = options.pop("name", None), options.pop("format", "json")
    if format == "json" and options.pop("all_matches", False):
        raise InvalidInput("all_matches goes with a format other than JSON, which comes in pages.")
    async with clips(request, "file", name=name) as (audio,):
        if format != "json":
            export = await service.compute(
                service.archive.export_hits, audio or None, name=name or "clip", format=format, **options
            )
            return Download(service, lambda: export)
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


@router.get("/voices/{id}/model", **MODEL_FILE)
def voice_model(id: str, service: Served) -> Response:
    """A voice as a small file to search with, later or elsewhere."""
    return model_file(service.archive.voice_model(id))
