"""Routes for named speakers."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from voxseek.inputs import Enrolment, Input, Name, Paging, SpeakerChange, SpeakerListing
from voxseek.results import Enrolled, Feed, Speaker, SpeakerPage

from .arguments import documented, json_body, query
from .bodies import NamedClip, clips
from .context import SEARCH, WRITE, Served
from .playback import Playback
from .search import MODEL_FILE, model_file

router = APIRouter(prefix="/v1", tags=["Speakers"])


class EnrolmentRequest(NamedClip, Enrolment):
    pass


class Rejection(Input):
    voice: Name = Field(description="The voice that is not this speaker.")


class Merger(Input):
    into: Name = Field(description="The speaker who stays.")


class FeedOptions(Paging):
    speaker: Name | None = Field(default=None, description="Only this speaker's alerts.")
    newest_first: bool = Field(default=False, description="Page backwards from the latest alert.")


IfMatch = Annotated[
    str | None, Header(description="A speaker's `id`. 412 unless the name still belongs to that speaker.")
]


def _check_speaker(name: str, service: Served, if_match: IfMatch = None) -> None:
    """A name can pass to someone else while a page is open."""
    if if_match is None:
        return
    speaker_id = service.archive.services.directory.id_of(name)
    if speaker_id is None or if_match.strip('"') not in ("*", speaker_id):
        raise HTTPException(
            412, f"{name} was renamed, merged or forgotten meanwhile, so nothing was changed."
        )


CHANGE = [*WRITE, Depends(_check_speaker)]


@router.get("/speakers", dependencies=SEARCH, openapi_extra=documented(SpeakerListing))
def speakers(request: Request, service: Served) -> SpeakerPage:
    return service.archive.speakers(**query(request, SpeakerListing))


@router.get("/speakers/{name}", dependencies=SEARCH)
def speaker(name: str, service: Served) -> Speaker:
    return service.archive.speaker(name)


@router.patch("/speakers/{name}", dependencies=CHANGE, openapi_extra=documented(body=SpeakerChange))
async def update_speaker(name: str, request: Request, service: Served) -> Speaker:
    """Rename, ignore or watch a speaker."""
    change = await json_body(request, SpeakerChange)
    return await run_in_threadpool(
        service.archive.update_speaker, name, new_name=change.pop("name", None), **change
    )


@router.delete("/speakers/{name}", status_code=204, dependencies=CHANGE)
def forget(name: str, service: Served) -> None:
    """Erase a speaker and their enrolled clips. Recordings stay."""
    service.archive.forget(name)


@router.post(
    "/speakers/{name}/samples",
    dependencies=WRITE,
    openapi_extra=documented(EnrolmentRequest, files=("file",)),
)
async def enrol(name: str, request: Request, service: Served, if_match: IfMatch = None) -> Enrolled:
    """Enrol audio, or one `voice` of the archive or several, under a name."""
    options = query(request, EnrolmentRequest)
    async with clips(request, "file", name=options.pop("name", options.get("title"))) as (audio,):
        await run_in_threadpool(_check_speaker, name, service, if_match)  # The upload may have taken long.
        return await service.transfer(service.archive.enrol, name, audio or None, **options)


@router.delete("/speakers/{name}/samples/{id}", dependencies=CHANGE)
def remove_sample(name: str, id: str, service: Served) -> Speaker:
    """Take back a sample or a rejection."""
    return service.archive.remove_sample(name, id)


@router.get(
    "/speakers/{name}/samples/{id}/audio",
    dependencies=SEARCH,
    response_class=Response,
    responses={status: {"content": {"audio/wav": {}}} for status in (200, 206)},
)
async def sample_audio(name: str, id: str, request: Request, service: Served) -> Response:
    """The speech that was kept of an enrolled clip."""
    stream = service.archive.services.speakers.stream_sample_audio
    return Playback(service, request, await service.on_storage(stream, name, id))


@router.post("/speakers/{name}/rejections", dependencies=CHANGE, openapi_extra=documented(Rejection))
def reject(name: str, request: Request, service: Served) -> Speaker:
    """Keep a voice out of this speaker's hits."""
    return service.archive.reject(name, **query(request, Rejection))


@router.post("/speakers/{name}/merge", dependencies=CHANGE, openapi_extra=documented(Merger))
def merge_speakers(name: str, request: Request, service: Served) -> Speaker:
    return service.archive.merge_speakers(name, **query(request, Merger))


@router.get("/speakers/{name}/model", dependencies=SEARCH, **MODEL_FILE)
def speaker_model(name: str, service: Served) -> Response:
    """A speaker as a small file to search with, later or elsewhere."""
    return model_file(service.archive.speaker_model(name))


@router.get("/feed", dependencies=SEARCH, openapi_extra=documented(FeedOptions))
def feed(request: Request, service: Served) -> Feed:
    """The matches of watched speakers in new recordings, after `cursor`."""
    return service.archive.feed(**query(request, FeedOptions))
