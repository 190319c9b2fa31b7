"""One configured MCP server: what all connections to it share."""

import asyncio
from contextlib import suppress

from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER

from stanchion.actions.action import Client
from stanchion.actions.book import Actions
from stanchion.config.servers import McpServer
from stanchion.core.jsonio import JsonObject
from stanchion.doors.tool.breaker import CircuitBreaker
from stanchion.doors.tool.mcp.http_link import SESSION_HEADER, HttpLink
from stanchion.doors.tool.mcp.link import Link, Relay
from stanchion.doors.tool.mcp.negotiation import Terms, negotiate
from stanchion.doors.tool.mcp.stdio_link import StdioLink
from stanchion.doors.tool.tool import Unanswered, Undelivered
from stanchion.doors.tool.wire import Wire
from stanchion.state.store import Change

_SESSION_LIFE = 86400.0


class Upstream:
    def __init__(self, name: str, settings: McpServer, limit: int, actions: Actions) -> None:
        self.name = name
        self.settings = settings
        self.breaker = CircuitBreaker(settings.breaker)
        self.listing_breaker = CircuitBreaker(settings.breaker)  # for starting and listing
        self.last_failure = ""
        self._actions = actions
        self._wire = Wire(settings.url, settings, limit) if settings.url else None

    def permitted(self, capabilities: JsonObject) -> JsonObject:
        """The client's capabilities that this server may use."""
        return {name: capabilities[name] for name in self.settings.may_ask if name in capabilities}

    def link(self, unasked: Relay) -> Link:
        if self._wire:
            return HttpLink(self._wire, unasked)
        return StdioLink(self.name, self.settings, unasked)

    async def terms(self, link: Link, relay: Relay, client: Client, lost: str) -> Terms:
        """Negotiate, or join the HTTP session that any replica has opened for this client."""
        if self._wire is None:
            return await self._negotiate(link, relay, client)
        shelf, key = self._actions.shelf, self._session_key(client)
        async with self._actions.locks.held(key):
            [sealed] = await self._actions.store.get([key])
            terms = shelf.unseal(key, sealed, Terms) if sealed else None
            if terms is None or terms.session == lost:
                terms = await self._negotiate(link, relay, client)
                if terms.session:
                    await self._actions.store.put({key: shelf.seal(key, terms)}, _SESSION_LIFE)
        link.session = terms.session
        return terms

    async def end_session(self, client: Client) -> None:
        key = self._session_key(client)
        [sealed] = await self._actions.store.get([key])
        if self._wire and sealed and await self._actions.store.swap([Change(key, sealed, None)]):
            terms = self._actions.shelf.unseal(key, sealed, Terms)
            headers = {SESSION_HEADER: terms.session, MCP_PROTOCOL_VERSION_HEADER: terms.version}
            with suppress(Undelivered, Unanswered, TimeoutError):
                async with (
                    asyncio.timeout(self.settings.timeout),
                    self._wire.request("DELETE", headers),
                ):
                    pass

    async def _negotiate(self, link: Link, relay: Relay, client: Client) -> Terms:
        # A stateless client cannot be sent a request, so for it nothing is declared in advance.
        capabilities = self.permitted(client.capabilities) if client.handshake else {}
        return await negotiate(link, relay, capabilities, handshake_first=client.handshake)

    def _session_key(self, client: Client) -> str:
        return self._actions.shelf.key("mcp-upstream", self.name, self.settings.url, client.key)
