"""Routes for the files that were refused."""

from fastapi import APIRouter, Request

from voxseek.inputs import Paging
from voxseek.results import Dismissed, RefusalPage

from .arguments import documented, query
from .context import SEARCH, WRITE, Served

router = APIRouter(prefix="/v1", tags=["Recordings"])


@router.get("/refusals", dependencies=SEARCH, openapi_extra=documented(Paging))
def refusals(request: Request, service: Served) -> RefusalPage:
    """List the files that uploads and `voxseek index` refused, newest first."""
    return service.archive.refusals(**query(request, Paging))


@router.delete("/refusals/{id}", status_code=204, dependencies=WRITE)
def dismiss_refusal(id: str, service: Served) -> None:
    """Take a refusal off the list."""
    service.archive.dismiss_refusal(id)


@router.delete("/refusals", dependencies=WRITE)
def dismiss_refusals(service: Served) -> Dismissed:
    """Take every refusal off the list."""
    return service.archive.dismiss_refusals()
