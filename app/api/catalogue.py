"""Routes for the metadata of many recordings."""

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool

from voxseek.inputs import BulkChange, BulkSelection, MetadataQuery
from voxseek.results import Affected, MetadataInUse

from .arguments import documented, json_body, query
from .context import SEARCH, WRITE, Served

router = APIRouter(prefix="/v1", tags=["Recordings"])


@router.get("/metadata", dependencies=SEARCH, openapi_extra=documented(MetadataQuery))
def metadata_in_use(request: Request, service: Served) -> MetadataInUse:
    """The keys in use, or one key's values. The most used come first."""
    return service.archive.metadata_in_use(**query(request, MetadataQuery))


@router.patch("/recordings", dependencies=WRITE, openapi_extra=documented(BulkSelection, body=BulkChange))
async def update_matching(request: Request, service: Served) -> Affected:
    """Change the date or metadata of every recording that a filter matches."""
    options = query(request, BulkSelection) | await json_body(request, BulkChange)
    return await run_in_threadpool(service.archive.update_matching, **options)
