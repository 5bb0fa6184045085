"""Routes for recordings."""

from contextlib import closing

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from voxseek.common import limits
from voxseek.errors import TooLarge
from voxseek.inputs import Erasure, Input, Listing, Name, NewRecording, Part, RecordingChange
from voxseek.results import Affected, Recording, RecordingPage, Waveform

from .arguments import documented, json_body, query
from .bodies import receive
from .context import ADMIN, SEARCH, WRITE, Served
from .playback import Playback
from .waiting import settled

router = APIRouter(prefix="/v1", tags=["Recordings"])


class UploadOptions(NewRecording):
    wait: bool = Field(default=False, description="Answer when it is fully indexed and searchable.")


class RetryOptions(Input):
    recording: Name | None = Field(default=None, description="Default: all that failed.")


class WaveformOptions(Input):
    count: int = Field(default=1000, description="The most points to return.")


@router.post(
    "/recordings",
    status_code=202,
    dependencies=WRITE,
    openapi_extra=documented(UploadOptions, files=("file",)),
    responses={200: {"model": Recording, "description": "With `wait=true`: indexed."}},
)
async def add(request: Request, response: Response, service: Served) -> Recording:
    """Store audio and queue it. Once this answers, the audio is safe on disk."""
    options, archive = query(request, UploadOptions), service.archive
    wait = options.pop("wait", False)
    with service.admit("upload") as transfer:
        await run_in_threadpool(archive.services.recordings.refuse_when_queue_is_full)
        with closing(archive.services.recordings.receive(name=options.get("name"))) as upload:
            try:
                await receive(request, transfer, {"file": upload}, limits.RECORDING_BYTES)
            except TooLarge as error:
                name = options.get("name") or upload.filename
                await run_in_threadpool(archive.services.refusals.note, name, error)
                raise
            recording = await service.transfer(archive.services.recordings.add, upload, wait=False, **options)
    if wait and await settled(request, archive, recording.id):
        response.status_code = 200
        return await run_in_threadpool(archive.recording, recording.id)
    return recording


@router.get("/recordings", dependencies=SEARCH, openapi_extra=documented(Listing))
def recordings(request: Request, service: Served) -> RecordingPage:
    """List recordings, oldest first."""
    return service.archive.recordings(**query(request, Listing))


@router.get("/recordings/{id}", dependencies=SEARCH)
def recording(id: str, service: Served) -> Recording:
    return service.archive.recording(id)


@router.patch("/recordings/{id}", dependencies=WRITE, openapi_extra=documented(body=RecordingChange))
async def update(id: str, request: Request, service: Served) -> Recording:
    """Change a recording's name, date or metadata."""
    return await run_in_threadpool(service.archive.update, id, **await json_body(request, RecordingChange))


@router.delete("/recordings/{id}", status_code=204, dependencies=WRITE)
async def erase(id: str, service: Served) -> None:
    """Erase a recording with its uploaded audio, prints and metadata."""
    await service.on_storage(service.archive.erase, id)


@router.get(
    "/recordings/{id}/audio",
    dependencies=SEARCH,
    openapi_extra=documented(Part),
    response_class=Response,
    responses={200: {"content": {"audio/wav": {}}}, 206: {"content": {"audio/wav": {}}}},
)
async def excerpt(id: str, request: Request, service: Served) -> Response:
    """Audio that a browser can play."""
    stream = service.archive.services.recordings.stream_excerpt
    return Playback(service, request, await service.on_storage(stream, id, **query(request, Part)))


@router.get("/recordings/{id}/waveform", dependencies=SEARCH, openapi_extra=documented(WaveformOptions))
def waveform(id: str, request: Request, service: Served) -> Waveform:
    return service.archive.waveform(id, **query(request, WaveformOptions))


@router.post("/retries", dependencies=WRITE, openapi_extra=documented(RetryOptions))
def retry(request: Request, service: Served) -> Affected:
    """Queue failed recordings again."""
    return service.archive.retry(query(request, RetryOptions).get("recording"))


@router.post("/erasures", dependencies=ADMIN, openapi_extra=documented(Erasure))
async def erase_matching(request: Request, service: Served) -> Affected:
    """Erase every recording that a filter matches."""
    return await service.on_storage(service.archive.erase_matching, **query(request, Erasure))
