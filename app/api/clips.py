"""Routes that let a browser draw and play a clip which it cannot decode. Nothing is kept."""

from fastapi import APIRouter, Request, Response
from pydantic import Field

from voxseek.errors import TooLong
from voxseek.inputs import Part, Seconds
from voxseek.results import Waveform
from voxseek.services.shared.excerpts import Excerpt
from voxseek.services.shared.previews import clip_waveform

from .arguments import documented, query
from .bodies import NamedClip, clips
from .context import SEARCH, Served

router = APIRouter(prefix="/v1/clips", tags=["Search"], dependencies=SEARCH)

_LONGEST_EXCERPT = 60


class ClipWaveformOptions(NamedClip):
    count: int = Field(default=1000, ge=1, le=100_000, description="The most points to return.")


class ClipPart(NamedClip, Part):
    end: Seconds = Field(description=f"At most {_LONGEST_EXCERPT} s after `start`.")


@router.post("/waveform", openapi_extra=documented(ClipWaveformOptions, files=("file",)))
async def waveform_of_clip(request: Request, service: Served) -> Waveform:
    """The length and envelope of some audio."""
    options = ClipWaveformOptions(**query(request, ClipWaveformOptions))
    decoder = service.archive.services.opener.decoder
    async with clips(request, "file", name=options.name) as (audio,):
        return await service.compute(decoder.call, clip_waveform, audio, options.count)


@router.post(
    "/audio",
    openapi_extra=documented(ClipPart, files=("file",)),
    response_class=Response,
    responses={200: {"content": {"audio/wav": {}}}},
)
async def excerpt_of_clip(request: Request, service: Served) -> Response:
    """A part of some audio, as a browser can play it."""
    part = ClipPart(**query(request, ClipPart))
    if part.end - part.start > _LONGEST_EXCERPT:
        raise TooLong(f"Ask for at most {_LONGEST_EXCERPT} s at a time.")
    async with clips(request, "file", name=part.name) as (audio,):
        wav = Excerpt(service.archive.services.opener.decoder, audio, part.start, part.end, part.channel)
        return Response(await service.compute(lambda: b"".join(wav)), media_type="audio/wav")
