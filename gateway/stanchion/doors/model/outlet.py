"""The connection to the client: a whole reply, or a stream that is kept alive."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from stanchion.actions.handovers import Handover
from stanchion.core.errors import ClientGone, Refusal
from stanchion.dialects.view import ReplyStream
from stanchion.doors.http import JSON, Headers, Receive, Send, send_bytes
from stanchion.pipeline.exchange import Exchange

_TICK = 1.0
_KEEP_ALIVE = 10.0
_STREAM_HEADERS = (
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
)


class Outlet:
    def __init__(self, exchange: Exchange, receive: Receive, send: Send) -> None:
        self._exchange = exchange
        self._receive = receive
        self._send = send
        self.headers: Headers = []
        self.stream: ReplyStream | None = None  # says how to keep alive, and how to fail
        self.started = False
        self._last_sent = time.monotonic()
        self._sending = False
        self._stop: Refusal | None = None
        self._handovers: list[Handover] = []

    async def release(self, action_id: str) -> bool:
        """Use an approval for this reply. It is given back if the reply never leaves."""
        actions, request = self._exchange.gateway.actions, asyncio.current_task()
        assert actions.handovers and request
        handover = actions.handovers.prepare(action_id)
        request.add_done_callback(lambda _: handover.abandon())
        self._handovers.append(handover)
        return await actions.release(action_id, handover.name) is not None

    async def whole(self, status: int, body: bytes, kind: bytes = JSON) -> None:
        if self._handovers:
            await self._hand_over()
        headers = self.headers + self._exchange.response_headers()
        await send_bytes(self._send, status, body, headers, kind)

    async def write(self, data: bytes, *, last: bool = False) -> None:
        if not self.started:
            self.started = True
            headers = [*_STREAM_HEADERS, *self.headers, *self._exchange.response_headers()]
            await self._send({"type": "http.response.start", "status": 200, "headers": headers})
        self._sending, self._last_sent = True, time.monotonic()
        await self._send({"type": "http.response.body", "body": data, "more_body": not last})
        self._sending = False

    async def end(self, data: bytes) -> None:
        if self._handovers:
            await self._hand_over()
        with suppress(TimeoutError):
            async with asyncio.timeout(self._exchange.revision.config.limits.client_timeout):
                await self.write(data, last=True)

    @asynccontextmanager
    async def attended(self) -> AsyncIterator[None]:
        """Break off a wait if the client leaves or stops reading, or the agent is paused."""
        try:
            async with asyncio.timeout(None) as scope:
                watcher = asyncio.create_task(self._watch(scope))
                try:
                    yield
                finally:
                    watcher.cancel()
        except TimeoutError:
            if self._stop is None:
                raise
        if self._stop:
            raise self._stop

    async def _hand_over(self) -> None:
        handovers, self._handovers = self._handovers, []
        if self._exchange.record.status >= 400:  # What leaves is a refusal, without the calls.
            return
        with suppress(TimeoutError):
            await self._notice_leaving(within=0)
        for handover in handovers:
            handover.begin()

    async def _notice_leaving(self, within: float) -> None:
        async with asyncio.timeout(within):
            while (await self._receive())["type"] != "http.disconnect":
                pass
        raise ClientGone("The client left before the reply was complete.")

    async def _watch(self, scope: asyncio.Timeout) -> None:
        try:
            while True:
                with suppress(TimeoutError):
                    await self._notice_leaving(within=_TICK)
                await self._tick()
        except Refusal as refusal:
            self._stop = refusal
            scope.reschedule(0)

    async def _tick(self) -> None:
        idle = time.monotonic() - self._last_sent
        if self._sending:
            if idle > self._exchange.revision.config.limits.client_timeout:
                raise ClientGone("The client stopped reading.")
        elif self.stream and idle > _KEEP_ALIVE:
            with suppress(TimeoutError):
                async with asyncio.timeout(_TICK):
                    await self.write(self.stream.keep_alive())
        try:
            await self._exchange.check()
        except Refusal as refusal:
            # A store that is away for a moment ends no stream. Nothing is released without it.
            if not refusal.retryable:
                raise
