"""One client's connection to one server: opened when needed, and again after it is lost."""

import asyncio
import time
from collections.abc import Coroutine, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from mcp.shared.inbound import (
    MCP_METHOD_HEADER,
    MCP_NAME_HEADER,
    NAME_BEARING_METHODS,
    encode_header_value,
)
from mcp_types import LOG_LEVEL_META_KEY, METHOD_NOT_FOUND

from stanchion.actions.action import Client
from stanchion.core import jsonio
from stanchion.core.errors import Refusal
from stanchion.core.jsonio import JsonObject
from stanchion.doors.tool.mcp import negotiation
from stanchion.doors.tool.mcp.link import Link, Peer, error, object_at
from stanchion.doors.tool.mcp.negotiation import Terms
from stanchion.doors.tool.mcp.upstream import Upstream
from stanchion.doors.tool.tool import Unanswered, Undelivered

_CAPABILITY_FOR = {
    "elicitation/create": "elicitation",
    "sampling/createMessage": "sampling",
    "roots/list": "roots",
}
_MAX_ERRANDS = 64


class Connection:
    def __init__(self, upstream: Upstream, client: Client) -> None:
        self.upstream = upstream
        self.client = client
        self.terms = Terms("", {})
        self.listings: dict[str, Any] = {}  # the catalog's cache, dropped when the server changes
        self.watchers: set[Peer] = set()
        self.users = 0
        self.last_used = time.monotonic()
        self._link: Link | None = None
        self._closed = False
        self._opening = asyncio.Lock()
        self._listening: asyncio.Task[None] | None = None
        self._errands: set[asyncio.Task[None]] = set()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self.users += 1
        try:
            yield
        finally:
            self.users -= 1
            self.last_used = time.monotonic()

    async def open(self) -> Link:
        """Raises `Undelivered`."""
        if self._link and self._link.alive:
            return self._link
        timeout = self.upstream.settings.timeout
        try:
            with self.in_use():
                async with asyncio.timeout(timeout), self._opening:
                    return self._link if self._link and self._link.alive else await self._connect()
        except TimeoutError:
            raise Undelivered(f"its server was not ready within {timeout:g} s") from None
        except Unanswered as failure:
            raise Undelivered(str(failure)) from None

    async def request(
        self,
        method: str,
        params: JsonObject,
        *,
        capabilities: JsonObject | None = None,
        headers: Mapping[str, str] | None = None,
        peer: Peer | None = None,
    ) -> JsonObject:
        """Returns `{"result": ...}` or `{"error": ...}`. Raises `Undelivered` and `Unanswered`."""
        with self.in_use():
            link = await self.open()
            meta, headers = dict(object_at(params, "_meta")), dict(headers or {})
            request = negotiation.request(method, params | {"_meta": meta})
            if "progressToken" in meta:
                meta["progressToken"] = request["id"]
            if self.terms.stateless:
                meta |= negotiation.envelope(self.upstream.permitted(capabilities or {}))
                headers[MCP_METHOD_HEADER] = method
                if key := NAME_BEARING_METHODS.get(method):
                    headers[MCP_NAME_HEADER] = encode_header_value(params[key])
            else:
                meta.pop(LOG_LEVEL_META_KEY, None)
            try:
                return await link.exchange(request, headers, partial(self._relay, link, peer))
            except asyncio.CancelledError:
                # On the stateless revision's HTTP, closing the stream has said it already.
                if self.upstream.settings.command or not self.terms.stateless:
                    self.notify("notifications/cancelled", {"requestId": request["id"]})
                raise

    def notify(self, method: str, params: JsonObject) -> None:
        if self._link and self._link.alive:
            self._errand(self._link.send({"jsonrpc": "2.0", "method": method, "params": params}))

    async def listen(self, watcher: Peer) -> None:
        """Pass on what a handshake-era server sends unasked, until its stream ends."""
        link = await self.open()
        if self._listening is None or self._listening.done():
            self._listening = asyncio.create_task(_quietly(link.listen()))
        listening = self._listening
        self.watchers.add(watcher)
        try:
            with self.in_use():
                await asyncio.wait([listening])
        finally:
            self.watchers.discard(watcher)
            if not self.watchers:
                self._listening = None
                listening.cancel()

    async def close(self) -> None:
        self._closed = True
        for task in (*self._errands, self._listening):
            if task:
                task.cancel()
        async with self._opening:
            if self._link:
                await self._link.close()

    async def _connect(self) -> Link:
        if self._closed:
            raise Undelivered("its connection has just been closed")
        self.listings.clear()
        link = self.upstream.link(lambda message: self._relay(link, None, message))
        try:
            relay = partial(self._relay, link, None)
            self.terms = await self.upstream.terms(link, relay, self.client, self.terms.session)
        except BaseException:
            self._errand(link.close())
            raise
        link.agree(
            self.terms.version, one_client=bool(self.client.key) and not self.terms.stateless
        )
        self._link = link
        return link

    async def _relay(self, link: Link, peer: Peer | None, message: JsonObject) -> None:
        method, params = message.get("method"), object_at(message, "params")
        if not isinstance(method, str):
            return
        if "id" in message:
            peer = peer or next(iter(self.watchers), None)
            self._errand(self._answer(link, peer, message["id"], method, params))
        elif method.endswith(("/list_changed", "/updated")):
            if method.endswith("/list_changed"):
                self.listings.clear()
            for listener in self.watchers | ({peer} if peer else set()):
                await listener.notify(method, params)
        elif peer:
            await peer.notify(method, params)
        elif self.client.key:  # On a shared connection, nobody knows whom a message is about.
            for watcher in list(self.watchers):
                await watcher.notify(method, params)

    async def _answer(
        self, link: Link, peer: Peer | None, id: jsonio.Json, method: str, params: JsonObject
    ) -> None:
        response: JsonObject = {"result": {}}
        if method != "ping":
            capabilities = self.client.capabilities if self.client.handshake else {}
            response = await ask(self.upstream.permitted(capabilities), peer, method, params)
        await link.send({"jsonrpc": "2.0", "id": id, **response})

    def _errand(self, work: Coroutine[Any, Any, None]) -> None:
        if len(self._errands) >= _MAX_ERRANDS:
            work.close()
            return
        task = asyncio.create_task(_quietly(work))
        self._errands.add(task)
        task.add_done_callback(self._errands.discard)


async def ask(
    permitted: JsonObject, peer: Peer | None, method: str, params: JsonObject
) -> JsonObject:
    """A client's response to a server's request, if the server may make it."""
    if peer is None or not may_ask(permitted, method):
        return error(METHOD_NOT_FOUND, "No client takes this request.")
    try:
        return await peer.ask(method, params)
    except Refusal as refusal:
        return error(refusal.status, "The gateway refused to pass this request on.")


def may_ask(permitted: JsonObject, method: jsonio.Json) -> bool:
    return isinstance(method, str) and _CAPABILITY_FOR.get(method) in permitted


async def _quietly(work: Coroutine[Any, Any, None]) -> None:
    with suppress(Undelivered, Unanswered):
        await work
