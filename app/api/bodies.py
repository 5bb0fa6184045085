"""Audio in a request: the raw body whatever its content type, or multipart fields. It is never held whole."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager
from io import BytesIO
from pathlib import Path
from typing import Protocol

import anyio
from fastapi import Request
from pydantic import Field
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from voxseek.archive import Archive
from voxseek.audio.formats.headerless import with_header
from voxseek.common import limits
from voxseek.errors import InvalidInput, TooLarge
from voxseek.inputs import Input, Text
from voxseek.store.audio import Upload

from .admission import Transfer

_IN_MEMORY = 2**21
_FORM_OVERHEAD = 2**16


class NamedClip(Input):
    name: Text | None = Field(
        default=None, description="The file's name. Its extension counts if the audio has no header."
    )


class Sink(Protocol):
    filename: str | None

    def write(self, chunk: bytes, /) -> object: ...


class SpooledClip:
    """A query's audio: in memory while it is small, then in the data folder."""

    def __init__(self, archive: Archive, name: str | None) -> None:
        self.filename: str | None = None
        self._name = name
        self._archive, self._content = archive, b""
        self._file: Upload | None = None

    @property
    def source(self) -> Path | bytes:
        return self._file.path if self._file else self._with_header(self._content)

    def write(self, chunk: bytes) -> None:
        if self._file is None and len(self._content) + len(chunk) <= _IN_MEMORY:
            self._content += chunk
            return
        if self._file is None:
            self._file = self._archive.services.recordings.receive(limits.QUERY_BYTES)
            chunk, self._content = self._with_header(self._content + chunk), b""
        self._file.write(chunk)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _with_header(self, content: bytes) -> bytes:
        return with_header(self._name, with_header(self.filename, content))


@asynccontextmanager
async def clips(request: Request, *fields: str, name: str | None = None) -> AsyncIterator[list[Path | bytes]]:
    """Admit a query, and receive its audio."""
    service = request.app.state.service
    with service.admit("query") as transfer, ExitStack() as stack:
        sinks = {field: stack.enter_context(closing(SpooledClip(service.archive, name))) for field in fields}
        await receive(request, transfer, sinks, limits.QUERY_BYTES)
        yield [sink.source for sink in sinks.values()]


class _Document(BytesIO):
    filename: str | None = None


async def document(request: Request) -> bytes:
    """A text file, such as turns or a transcript."""
    content = _Document()
    with request.app.state.service.admit("change") as transfer:
        await receive(request, transfer, {"file": content}, limits.DOCUMENT_BYTES)
    return content.getvalue()


async def chunks(request: Request, transfer: Transfer) -> AsyncIterator[bytes]:
    stream = request.stream()
    while True:
        with transfer.waiting_for_client():
            chunk = await anext(stream, None)
        if chunk is None:
            return
        transfer.moved(len(chunk))
        yield chunk


async def receive(request: Request, transfer: Transfer, sinks: Mapping[str, Sink], max_bytes: int) -> None:
    max_bytes, size = max_bytes * len(sinks), 0
    limits.refuse_above(max_bytes, int(request.headers.get("content-length", 0)) - _FORM_OVERHEAD)
    kind, options = parse_options_header(request.headers.get("content-type"))
    form = (
        _Form(options[b"boundary"], sinks)
        if kind == b"multipart/form-data" and options.get(b"boundary")
        else None
    )
    if form is None and len(sinks) > 1:
        raise InvalidInput(f"Send the multipart fields {' and '.join(sinks)}.")
    write, pending = (form or next(iter(sinks.values()))).write, bytearray()
    async for chunk in chunks(request, transfer):
        size += len(chunk)
        limits.refuse_above(max_bytes, size - _FORM_OVERHEAD)
        pending += chunk
        if len(pending) >= 2**20:
            await anyio.to_thread.run_sync(write, bytes(pending))
            pending.clear()
    write(bytes(pending))  # Too little to be worth a thread.
    if form and size and not form.ended:
        raise InvalidInput("The multipart body is cut off.")


class _Form:
    """Passes each multipart field straight to its sink."""

    def __init__(self, boundary: bytes, sinks: Mapping[str, Sink]) -> None:
        self.ended, self._header_bytes = False, 0
        self._waiting, self._fields = dict(sinks), " and ".join(sinks)
        self._name = self._value = self._disposition = b""
        self._sink: Sink | None = None
        with _form_errors():
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_field": self._header_name,
                    "on_header_value": self._header_value,
                    "on_header_end": self._header_end,
                    "on_headers_finished": self._begin,
                    "on_part_data": self._data,
                    "on_end": lambda: setattr(self, "ended", True),
                },
            )

    def write(self, chunk: bytes) -> None:
        with _form_errors():
            self._parser.write(chunk)

    def _header_name(self, data: bytes, start: int, end: int) -> None:
        self._count_header(end - start)
        self._name += data[start:end]

    def _header_value(self, data: bytes, start: int, end: int) -> None:
        self._count_header(end - start)
        self._value += data[start:end]

    def _count_header(self, size: int) -> None:
        self._header_bytes += size
        if self._header_bytes > _FORM_OVERHEAD:
            raise TooLarge(f"The multipart headers are larger than the limit of {_FORM_OVERHEAD // 1024} KB.")

    def _header_end(self) -> None:
        if self._name.lower() == b"content-disposition":
            self._disposition = self._value
        self._name = self._value = b""

    def _begin(self) -> None:
        options, self._disposition = parse_options_header(self._disposition)[1], b""
        name, filename = (options.get(key, b"").decode(errors="replace") for key in (b"name", b"filename"))
        if name not in self._waiting:
            raise InvalidInput(
                f"Unexpected multipart field {name!r}: send {self._fields} once, and the rest in the URL."
            )
        self._sink = self._waiting.pop(name)
        self._sink.filename = filename or None

    def _data(self, data: bytes, start: int, end: int) -> None:
        assert self._sink
        self._sink.write(bytes(data[start:end]))


@contextmanager
def _form_errors() -> Iterator[None]:
    try:
        yield
    except FormParserError as error:
        raise InvalidInput(f"The multipart body is malformed: {error}") from None
