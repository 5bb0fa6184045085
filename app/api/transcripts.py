"""Routes for who said what."""

from fastapi import APIRouter, Request

from voxseek.results import TranscriptSummary

from .arguments import documented
from .bodies import document
from .context import WRITE, Served

router = APIRouter(prefix="/v1/recordings/{id}/transcript", tags=["Turns"], dependencies=WRITE)


@router.put("", openapi_extra=documented(files=("file",)))
async def set_transcript(id: str, request: Request, service: Served) -> TranscriptSummary:
    """Give the recording its words: SRT, WebVTT or Whisper's JSON."""
    return await service.compute(service.archive.set_transcript, id, await document(request))


@router.delete("", status_code=204)
def erase_transcript(id: str, service: Served) -> None:
    """Erase the recording's words."""
    service.archive.erase_transcript(id)
