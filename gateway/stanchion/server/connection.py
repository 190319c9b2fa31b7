"""A client's connection. uvicorn sets no limit on headers, nor on how long a client may dawdle."""

import asyncio
import time
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_LARGEST_HEAD = 64 << 10
_LONGEST_PIPELINE = 64


class Connection(HttpToolsProtocol):
    _head = 0  # bytes received since the parser last delivered something
    _sending_since: float | None = None  # set while bytes arrive that no request is reading
    _unread = 0
    _read_at = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._sending_since = time.monotonic()

    def data_received(self, data: bytes) -> None:
        self._head += len(data)
        super().data_received(data)
        if self._head > _LARGEST_HEAD:
            self.send_400_response(f"The request's headers exceed {_LARGEST_HEAD} bytes.")
        elif len(self.pipeline) > _LONGEST_PIPELINE:
            self.transport.abort()
        elif self._sending_since is None and not self._serving():
            self._sending_since = time.monotonic()

    def on_headers_complete(self) -> None:
        self._head, self._sending_since = 0, None
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head = 0
        # uvicorn would copy a lone piece into a bytearray and out again. This spares both copies.
        cycle: Any = self.cycle
        if type(cycle.body) is bytes or not cycle.body:
            cycle.body = bytearray(cycle.body) if cycle.body else b""
        super().on_body(body)

    def is_stuck(self, now: float, patience: float) -> bool:
        """Whether the client is too slow at sending a request, or has stopped reading a reply."""
        unread = self.transport.get_write_buffer_size()
        if not unread or unread != self._unread:
            self._unread, self._read_at = unread, now
        return now - min(self._read_at, self._sending_since or now) > patience

    def _serving(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete
