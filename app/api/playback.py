"""Streams a WAV as it is decoded, with the byte ranges that browsers ask for."""

import re
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain

from fastapi import Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from .context import ApiContext


class Playback(Response):
    def __init__(self, service: ApiContext, wav: Generator[bytes, None, None]) -> None:
        super().__init__()
        self._service, self._wav = service, wav

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._service.admit("playback"), closing(self._wav):
            head = await run_in_threadpool(lambda: next(self._wav))
            size = int.from_bytes(head[4:8], "little") + 8
            first, last, status, headers = 0, size - 1, 200, {"Accept-Ranges": "bytes"}
            if asked := re.fullmatch(r"bytes=(\d{1,18})-(\d{0,18})", Headers(scope=scope).get("range", "")):
                first, last, status = int(asked[1]), min(last, int(asked[2] or last)), 206
                if first > last:
                    raise HTTPException(
                        416, "The range is past the end.", {"Content-Range": f"bytes */{size}"}
                    )
                headers["Content-Range"] = f"bytes {first}-{last}/{size}"
            headers["Content-Length"] = str(last + 1 - first)
            content = _cut(chain([head], self._wav), first, last + 1)
            await StreamingResponse(content, status, headers, "audio/wav")(scope, receive, send)


def _cut(chunks: Iterator[bytes], start: int, end: int) -> Iterator[bytes]:
    position = 0
    for chunk in chunks:
        if position >= end:
            return
        yield chunk[max(0, start - position) : end - position]
        position += len(chunk)
