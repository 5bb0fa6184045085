"""Limits on an HTTP connection, which uvicorn lacks: the size of a request's head, and idle time."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from .problems import problem

HEAD_BYTES = 2**17
IDLE_CHECK_SECONDS = 30.0


class BoundedProtocol(HttpToolsProtocol):
    _head_bytes = 0  # Trailers and chunk extensions count too: the parser buffers all but the body.
    _requests = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._close_if_idle(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._idle_check.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        while data and not self.transport.is_closing():
            room = HEAD_BYTES - self._head_bytes
            if not room:
                self._refuse_head()
                return
            part, data = data[:room], data[room:]
            self._head_bytes += len(part)
            super().data_received(part)

    def on_headers_complete(self) -> None:
        self._head_bytes, self._requests = 0, self._requests + 1
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def _serving(self) -> bool:
        return bool(self.cycle) and not self.cycle.response_complete and not self.transport.is_closing()

    def _refuse_head(self) -> None:
        if not self._serving():
            detail = f"The URL and headers are larger than the limit of {HEAD_BYTES // 1024} KB."
            reply = problem(431, "too_large", detail)
            lines = [b"HTTP/1.1 431 Request Header Fields Too Large", b"connection: close"]
            lines += map(b": ".join, reply.raw_headers)
            self.transport.write(b"\r\n".join([*lines, b"", bytes(reply.body)]))
        self.transport.close()

    def _close_if_idle(self, before: tuple[int, int] | None) -> None:
        """Idle means that since the last check no request began, and no byte of a finished reply left."""
        now = None if self._serving() else (self._requests, self.transport.get_write_buffer_size())
        if now is not None and now == before:
            self.transport.abort()
        else:
            self._idle_check = self.loop.call_later(IDLE_CHECK_SECONDS, self._close_if_idle, now)
