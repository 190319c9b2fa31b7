"""A client's open stream of changes: `subscriptions/listen`, or the handshake era's GET."""

import asyncio
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress

from mcp.shared.subscriptions import SUBSCRIPTION_ID_META_KEY

from stanchion.actions.action import Client
from stanchion.config.lookup import matches
from stanchion.core.errors import Refusal, Unauthenticated, Unavailable
from stanchion.core.jsonio import JsonObject
from stanchion.doors.tool.mcp.catalog import Catalog
from stanchion.doors.tool.mcp.connection import Connection
from stanchion.doors.tool.mcp.inbound import Request
from stanchion.doors.tool.mcp.link import object_at, with_form
from stanchion.doors.tool.mcp.outlet import Outlet
from stanchion.doors.tool.mcp.sessions import MAX_SUBSCRIPTIONS, Session, Sessions
from stanchion.doors.tool.mcp.visitor import ask_client, is_wanted_notice
from stanchion.doors.tool.tool import RESOURCE, Unanswered, Undelivered
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.gateway import Gateway
from stanchion.pipeline.tool_guard import ToolGuard

_LISTS = {
    "notifications/tools/list_changed": "toolsListChanged",
    "notifications/prompts/list_changed": "promptsListChanged",
    "notifications/resources/list_changed": "resourcesListChanged",
}
_TOOLS_CHANGED = "notifications/tools/list_changed"
_UPDATED = "notifications/resources/updated"
_ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
_POLL = 0.5
_SETUP_TIME = 2.0
_MAX_BACKOFF = 30.0


class Watch:
    """`request` is None for a GET stream, which has a session instead."""

    def __init__(
        self,
        gateway: Gateway,
        catalog: Catalog,
        sessions: Sessions,
        outlet: Outlet,
        *,
        headers: Mapping[str, str],
        server: str,
        client: Client,
        session: Session | None,
        request: Request | None,
        allowlist: tuple[str, ...],
    ) -> None:
        self.server = server
        self.params: JsonObject = {}
        self.ended = False
        self._gateway = gateway
        self._catalog = catalog
        self._sessions = sessions
        self._outlet = outlet
        self._headers = dict(headers)
        self._client = client
        self._session = session
        self._allowlist = allowlist
        asked = object_at(request.params, "notifications") if request else {}
        self._lists = {m: flag for m, flag in _LISTS.items() if not request or asked.get(flag)}
        self._asked_uris = (asked.get("resourceSubscriptions") or [])[:MAX_SUBSCRIPTIONS]
        self.tag = {"_meta": {SUBSCRIPTION_ID_META_KEY: request.id}} if request else {}
        self._queue: asyncio.Queue[tuple[str, JsonObject]] = asyncio.Queue(256)
        self._followers: list[asyncio.Task[None]] = []
        self._ready = asyncio.Semaphore(0)

    async def run(self) -> None:
        try:
            await self._follow()
            await self._acknowledge()
            checks = asyncio.create_task(self._check_for_changes())
            try:
                while not (self.ended or self._outlet.closed or checks.done()):
                    with suppress(TimeoutError):
                        async with asyncio.timeout(_POLL):
                            method, params = await self._queue.get()
                        await self._pass_on(method, params)
                    await self._outlet.keep_alive()
            finally:
                checks.cancel()
        finally:
            self._unfollow()

    async def notify(self, method: str, params: JsonObject) -> None:
        if method == _ACKNOWLEDGED:
            self._ready.release()
        elif self._queue.full():
            self.ended = True  # The client listens again and fetches its lists afresh.
        else:
            self._queue.put_nowait((method, params))

    async def ask(self, method: str, params: JsonObject) -> JsonObject:
        screened = with_form(await self._screen(params), params)
        return await ask_client(self._outlet, self._sessions, self._session, method, screened)

    @property
    def _uris(self) -> list[str]:
        uris = self._session.subscriptions if self._session else self._asked_uris
        return [uri for uri in uris if matches(RESOURCE + uri, self._allowlist)]

    async def _acknowledge(self) -> None:
        if not self.tag:
            await self._outlet.write(b": open\n\n")
            return
        with suppress(TimeoutError):  # No change after the acknowledgement should be missed.
            async with asyncio.timeout(_SETUP_TIME):
                for _ in self._followers:
                    await self._ready.acquire()
        await self._send(_ACKNOWLEDGED, {"notifications": self._filter(self._uris)})

    async def _pass_on(self, method: str, params: JsonObject) -> None:
        with suppress(Refusal):
            if method in self._lists:
                await self._send(method, {})
            elif method == _UPDATED:
                await self._refresh_session()
                if params.get("uri") in self._uris:
                    await self._send(method, {"uri": params["uri"]})
            elif self._session and is_wanted_notice(method, params, self._session.log_level):
                await self._send(method, await self._screen(params))

    async def _check_for_changes(self) -> None:
        """Reloads, accepted definitions and the session's own changes, wherever they were made."""
        revision, uris, accepted = self._gateway.current, self._uris, await self._accepted(None)
        while True:
            await asyncio.sleep(_POLL)
            with suppress(Unavailable):
                await self._refresh_session()
            if accepted != (accepted := await self._accepted(accepted)):
                await self.notify(_TOOLS_CHANGED, {})
            if reloaded := revision is not (revision := self._gateway.current):
                with suppress(Refusal):
                    await self._screen({})
            if uris != (uris := self._uris) or reloaded:
                await self._follow()
            if reloaded:
                await self._announce(_LISTS)

    async def _accepted(self, known: bytes | None) -> bytes | None:
        with suppress(Unavailable):
            return await self._catalog.pins.last_accepted()
        return known

    async def _refresh_session(self) -> None:
        if self._session:
            latest = await self._sessions.get(self._session.id, self._session.owner)
            self._session, self.ended = latest or self._session, self.ended or latest is None

    async def _screen(self, params: JsonObject) -> JsonObject:
        """Outside any request, so with the key checked again and a record of its own."""
        try:
            async with Exchange(self._gateway, "tool", "notification", self._headers) as exchange:
                await exchange.admit(metered=False)
                self._allowlist = exchange.agent.tools
                screened: JsonObject = await ToolGuard(exchange).screen(None, params)
                return screened
        except Unauthenticated:
            self.ended = True
            raise

    async def _follow(self) -> None:
        owners: dict[str, list[str]] = {name: [] for name in self._catalog.servers(self.server)}
        for uri in self._uris:
            with suppress(Refusal):
                connection = await self._catalog.resource_server(uri, self._client, self.server)
                owners.setdefault(connection.upstream.name, []).append(uri)
        self._unfollow()
        self._followers = [asyncio.create_task(self._keep_up(*each)) for each in owners.items()]

    def _unfollow(self) -> None:
        for follower in self._followers:
            follower.cancel()

    async def _keep_up(self, server: str, uris: list[str]) -> None:
        """Listen to one server for good. One that comes back may have other lists."""
        known, backoff, first = None, _POLL, True
        while True:
            began = time.monotonic()
            with suppress(Undelivered, Unanswered):
                connection = await self._catalog.pool.open(server, self._client)
                if not first and connection.terms is not known:
                    await self._announce(_LISTS)
                known = connection.terms
                await self._listen(connection, uris)
            self._ready.release()
            lasted, first = time.monotonic() - began > backoff, False
            backoff = _POLL if lasted else min(_MAX_BACKOFF, backoff * 2)
            await asyncio.sleep(backoff)

    async def _listen(self, connection: Connection, uris: list[str]) -> None:
        if connection.terms.stateless:
            # All lists, whatever the client wants: a change also ends the gateway's own copy.
            wanted = self._filter(uris) | dict.fromkeys(_LISTS.values(), True)
            await connection.request("subscriptions/listen", {"notifications": wanted}, peer=self)
            return
        for uri in uris:
            await connection.request("resources/subscribe", {"uri": uri})
        self._ready.release()
        await connection.listen(self)

    def _filter(self, uris: list[str]) -> JsonObject:
        flags: JsonObject = dict.fromkeys(self._lists.values(), True)
        return flags | {"resourceSubscriptions": uris} if uris else flags

    async def _announce(self, methods: Iterable[str]) -> None:
        for method in methods:
            await self.notify(method, {})

    async def _send(self, method: str, params: JsonObject) -> None:
        await self._outlet.message(
            {"jsonrpc": "2.0", "method": method, "params": params | self.tag}
        )
