"""Routes for the archive's people, and for settling their suggested names."""

from fastapi import APIRouter, Request
from pydantic import Field

from voxseek.inputs import Input, Recurrence, Reviewing
from voxseek.results import Confirmed, Person, Recurring, ReviewQueue

from .arguments import documented, query
from .context import SEARCH, Served
from .speakers import CHANGE

router = APIRouter(prefix="/v1", tags=["People"])


class PersonOptions(Input):
    max_voices: int = Field(default=100, description="Voices to list.")


@router.get("/recurring", dependencies=SEARCH, openapi_extra=documented(Recurrence))
def recurring(request: Request, service: Served) -> Recurring:
    """The people who recur in the archive, most talk first."""
    return service.archive.recurring(**query(request, Recurrence))


@router.get("/people/{id}", dependencies=SEARCH, openapi_extra=documented(PersonOptions))
def person(id: str, request: Request, service: Served) -> Person:
    """One person, or the one that they have since been merged into."""
    return service.archive.person(id, **query(request, PersonOptions))


@router.get("/review", dependencies=SEARCH, openapi_extra=documented(Reviewing))
async def review(request: Request, service: Served) -> ReviewQueue:
    """The voices whose name is in doubt. Answer by enrolling or rejecting each."""
    return await service.compute(service.archive.review, **query(request, Reviewing))


@router.post("/speakers/{name}/confirm", dependencies=CHANGE)
async def confirm_matches(name: str, service: Served) -> Confirmed:
    """Confirm every voice for which this speaker is suggested."""
    return await service.compute(service.archive.confirm_matches, name)
