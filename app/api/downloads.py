"""Streams an export while it is written."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from fastapi import Request, Response
from starlette.types import Receive, Scope, Send

from voxseek.errors import TooSlow
from voxseek.exports.export import FILE_TYPES, Export

from .context import ApiContext

_CHUNK = 2**16


def file_responses(*formats: str) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route that also answers in these formats."""
    return {200: {"content": {FILE_TYPES[format][1]: {} for format in formats}}}


class Download(Response):
    """A failure after the first piece breaks the connection, so that no client takes a part for the whole."""

    def __init__(self, service: ApiContext, make: Callable[[], Export]) -> None:
        super().__init__()
        self._service, self._make = service, make

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, report = Request(scope, receive), self._service.report
        with self._service.admit("download") as transfer, suppress(TooSlow):
            export = await report(self._make)
            try:
                block = await report(next, export.chunks, b"")
                await send({"type": "http.response.start", "status": 200, "headers": _headers(export)})
                while block:
                    for start in range(0, len(block), _CHUNK):
                        chunk = block[start : start + _CHUNK]
                        with transfer.waiting_for_client():
                            await send({"type": "http.response.body", "body": chunk, "more_body": True})
                        transfer.moved(len(chunk))
                    if await request.is_disconnected():
                        return
                    block = await report(next, export.chunks, b"")
                await send({"type": "http.response.body"})
            finally:
                export.chunks.close()


def _headers(export: Export) -> list[tuple[bytes, bytes]]:
    """RFC 6266: the plain file name is for clients that know no other, such as curl."""
    plain = export.filename.encode("ascii", "replace").decode().replace("?", "_")
    disposition = f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(export.filename)}"
    charset = "; charset=utf-8" if export.media_type.startswith("text/") else ""
    return [
        (b"content-type", f"{export.media_type}{charset}".encode()),
        (b"content-disposition", disposition.encode()),
    ]
