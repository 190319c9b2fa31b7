"""Carries a reply from LiteLLM's thread to the gateway's event loop."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from stanchion.config.models import Model
from stanchion.core import jsonio
from stanchion.core.errors import Refusal, UpstreamFailed
from stanchion.dialects.messages import events
from stanchion.dialects.openai import error_body
from stanchion.upstream.call import Api, Incoming, Outgoing
from stanchion.upstream.translated.calls import answer
from stanchion.upstream.translated.failures import Rejected, failure, timed_out
from stanchion.upstream.translated.library import Library
from stanchion.upstream.translated.parameters import Arguments, provider_arguments

_JSON = "application/json"
_READ_AHEAD = 16


class TranslatedTransport:
    def __init__(self, library: Library, entry: str, model: Model, upstream_name: str) -> None:
        self._library = library
        self._entry = entry
        self._model = model
        self._upstream_name = upstream_name

    @asynccontextmanager
    async def send(self, outgoing: Outgoing) -> AsyncIterator[Incoming]:
        provider = provider_arguments(self._model, self._upstream_name, outgoing)
        reply = _Reply(self._entry, self._model.timeout, outgoing)
        call = self._library.start(self._call(provider, outgoing, reply))
        try:
            await reply.begin(outgoing.api)
            yield reply
        finally:
            call.cancel()

    async def _call(self, provider: Arguments, outgoing: Outgoing, reply: "_Reply") -> None:
        try:
            async with aclosing(answer(self._library.litellm, provider, outgoing)) as chunks:
                async for chunk in chunks:
                    await reply.hand_over(chunk)
        except Exception as error:
            await reply.hand_over(failure(error, self._entry, provider))
        else:
            await reply.hand_over(None)


class _Reply:
    status = 200

    def __init__(self, entry: str, timeout: float, outgoing: Outgoing) -> None:
        self.headers: list[tuple[bytes, bytes]] = []
        self.content_type = "text/event-stream" if outgoing.stream else _JSON
        self._entry = entry
        self._timeout = timeout
        self._limit = outgoing.limit
        self._loop = asyncio.get_running_loop()
        self._queue: asyncio.Queue[bytes | Refusal | None] = asyncio.Queue(_READ_AHEAD)
        self._first: bytes | None = None

    async def hand_over(self, item: bytes | Refusal | None) -> None:
        """The one method that is called on LiteLLM's thread."""
        put = asyncio.run_coroutine_threadsafe(self._queue.put(item), self._loop)
        await asyncio.wrap_future(put)

    async def begin(self, api: Api) -> None:
        try:
            self._first = await self.chunk() or b""
        except Rejected as error:
            self.status, self.headers, self.content_type = error.status, error.headers, _JSON
            shape = events.error if api == "anthropic" else error_body
            self._first = jsonio.encode(shape(error))

    async def chunk(self) -> bytes | None:
        if self._first is not None:
            first, self._first = self._first, None
            return first or None
        try:
            async with asyncio.timeout(self._timeout):
                item = await self._queue.get()
        except TimeoutError:
            raise timed_out(self._entry) from None
        if isinstance(item, Refusal):
            raise item
        return item

    async def read(self) -> bytes:
        body = await self.chunk() or b""
        if len(body) > self._limit:
            raise UpstreamFailed(f"The reply of {self._entry} is larger than limits.body.")
        return body
