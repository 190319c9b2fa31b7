"""The HTTP response to a client: plain JSON, unless something must be sent before the result."""

import asyncio
import time
from collections.abc import Callable

from stanchion.core import jsonio
from stanchion.core.jsonio import JsonObject
from stanchion.dialects.sse import KEEP_ALIVE, frame
from stanchion.doors.http import Headers, Send, send_bytes

_LONGEST_SILENCE = 15.0
_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache, no-transform"),
    (b"x-accel-buffering", b"no"),
]


class Outlet:
    def __init__(
        self, send: Send, headers: Callable[[], Headers], patience: float, *, may_stream: bool
    ) -> None:
        self.may_stream = may_stream
        self.more_headers: Headers = []
        self._send = send
        self._headers = headers
        self._patience = patience
        self._streaming = False
        self._closed = False
        self._last_sent = time.monotonic()

    async def message(self, message: JsonObject) -> None:
        await self.write(frame(message, b"message"))

    async def keep_alive(self) -> None:
        if time.monotonic() - self._last_sent > _LONGEST_SILENCE:
            await self.write(KEEP_ALIVE)

    async def write(self, data: bytes, *, more: bool = True) -> None:
        if self._closed or not self.may_stream:
            return
        self._last_sent, self._closed = time.monotonic(), not more
        try:
            async with asyncio.timeout(self._patience):
                if not self._streaming:
                    self._streaming = True
                    headers = [*_STREAM_HEADERS, *self._headers(), *self.more_headers]
                    start = {"type": "http.response.start", "status": 200, "headers": headers}
                    await self._send(start)
                await self._send({"type": "http.response.body", "body": data, "more_body": more})
        except (TimeoutError, OSError):  # A client that has stopped reading must not stop a call.
            self._closed = True

    async def finish(
        self, status: int, message: JsonObject | None, headers: Headers | None = None
    ) -> None:
        if self._streaming:
            await self.write(frame(message, b"message") if message else b"", more=False)
            return
        self._closed = True
        headers = [*(headers or self._headers()), *self.more_headers]
        await send_bytes(self._send, status, jsonio.encode(message) if message else b"", headers)

    @property
    def closed(self) -> bool:
        return self._closed
