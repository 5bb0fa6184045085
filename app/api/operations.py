"""Routes for whoever runs the service."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel

from voxseek.inputs import Paging, Scope
from voxseek.results import AuditPage, Status

from .arguments import documented, query
from .context import ADMIN, SEARCH, Served

router = APIRouter(tags=["Operations"])


class Caller(BaseModel):
    name: str
    scope: Scope


@router.get("/healthz")
def health(service: Served) -> dict[str, str]:
    """200 when the service can search. It needs no key."""
    service.archive.services.operations.ready()
    return {"status": "ok"}


@router.get("/v1/status", dependencies=SEARCH)
def status(service: Served) -> Status:
    """Counts, the queue and the engines."""
    return service.archive.status()


@router.get("/v1/caller", dependencies=SEARCH)
def caller(request: Request) -> Caller:
    """Who the service takes you for, and what you may do."""
    name, scope = request.state.caller
    return Caller(name=name, scope=scope)


@router.get("/v1/audit", dependencies=ADMIN, openapi_extra=documented(Paging))
def audit(request: Request, service: Served) -> AuditPage:
    """Who searched, enrolled, exported or erased, newest first."""
    return service.archive.audit(**query(request, Paging))


@router.get(
    "/metrics", dependencies=SEARCH, response_class=Response, responses={200: {"content": {"text/plain": {}}}}
)
def metrics(service: Served) -> Response:
    """Prometheus metrics."""
    return Response(service.metrics.text(service.archive.status()), media_type=CONTENT_TYPE_LATEST)
