"""Streams a WAV as it is decoded, with the byte ranges that browsers ask for."""

import re
from contextlib import suppress

from fastapi import Request, Response
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from voxseek.errors import TooSlow
from voxseek.services.shared.excerpts import Excerpt

from .context import ApiContext

_CHUNK = 2**16


class Playback(Response):
    """It holds a decoder only while one block is decoded, never while it waits for the client."""

    media_type = "audio/wav"

    def __init__(self, service: ApiContext, request: Request, excerpt: Excerpt) -> None:
        self._service, self._excerpt = service, excerpt
        first, last, status, headers = 0, excerpt.size - 1, 200, {"Accept-Ranges": "bytes"}
        if asked := re.fullmatch(r"bytes=(\d{1,18})-(\d{0,18})", request.headers.get("range", "")):
            first, last, status = int(asked[1]), min(last, int(asked[2] or last)), 206
            if first > last:
                whole = {"Content-Range": f"bytes */{excerpt.size}"}
                raise HTTPException(416, "The range is past the end.", whole)
            headers["Content-Range"] = f"bytes {first}-{last}/{excerpt.size}"
        self._first, self._end = first, last + 1
        super().__init__(None, status, headers | {"Content-Length": str(self._end - first)})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, position = Request(scope, receive), self._first
        # Returning early closes the connection, and the client asks for the rest by range.
        with self._service.admit("playback") as transfer, suppress(TooSlow):
            while position < self._end and not await request.is_disconnected():
                block = await self._service.transfer(self._excerpt.read, position, self._end)
                if position == self._first:  # Only now, so that bad audio gets an error.
                    head = {"status": self.status_code, "headers": self.raw_headers}
                    await send({"type": "http.response.start", **head})
                for start in range(0, len(block), _CHUNK):
                    chunk = block[start : start + _CHUNK]
                    position += len(chunk)
                    with transfer.waiting_for_client():
                        await send(
                            {"type": "http.response.body", "body": chunk, "more_body": position < self._end}
                        )
                    transfer.moved(len(chunk))
