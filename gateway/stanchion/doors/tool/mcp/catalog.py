"""Which server a tool, prompt or resource belongs to, and whether it may be offered."""

import asyncio
import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

from cachetools import LRUCache, TTLCache
from mcp.shared.uri_template import InvalidUriTemplate, UriTemplate

from stanchion.actions.action import Client
from stanchion.core.errors import NotFound, Refusal, UpstreamFailed
from stanchion.doors.tool.mcp.connection import Connection
from stanchion.doors.tool.mcp.link import Peer
from stanchion.doors.tool.mcp.listing import (
    MAX_AGE,
    PROMPTS,
    RESOURCES,
    TEMPLATES,
    TOOLS,
    Kind,
    Listing,
    listing,
)
from stanchion.doors.tool.mcp.pool import Crowded, Pool
from stanchion.doors.tool.mcp.remote import RemoteCall
from stanchion.doors.tool.pins import Pins
from stanchion.doors.tool.tool import PROMPT, RESOURCE, Undelivered
from stanchion.pipeline.gateway import Gateway

log = logging.getLogger(__name__)

_RELIST_AFTER = 0.5  # a name that is not known may be new


class Offer(NamedTuple):
    items: dict[str, Listing]  # each name or URI, and the listing that has it
    withheld: dict[str, str]  # those that two servers have, and what to do about it
    changed: set[str]  # the tools among `items` that differ from their pins
    failures: list[str]  # of servers that could not be asked
    listings: list[Listing]


class Catalog:
    def __init__(self, gateway: Gateway) -> None:
        self.pool = Pool(gateway)
        self.pins = Pins(gateway)
        self._gateway = gateway
        # With this a call goes to its own server alone, and waits for no other.
        self._owners: LRUCache[str, str] = LRUCache(10_000)
        self._logged: TTLCache[str, None] = TTLCache(1000, ttl=60)
        gateway.on_reload(lambda _: self._owners.clear())

    def servers(self, only: str) -> list[str]:
        return [only] if only else list(self.pool.upstreams)

    async def offer(self, kind: Kind, client: Client, only: str, max_age: float) -> Offer:
        offer = Offer({}, {}, set(), [], [])
        asked = (self.listing(server, kind, client, max_age) for server in self.servers(only))
        for answer in await asyncio.gather(*asked):
            if isinstance(answer, str):
                offer.failures.append(answer)
            else:
                self._merge(offer, answer, kind)
        if kind is TOOLS:
            await self._check_tools(offer, only)
        return offer

    async def find(self, name: str, client: Client, peer: Peer | None) -> RemoteCall:
        """What a name in policy stands for."""
        only = peer.server if peer else ""
        if name.startswith(RESOURCE):
            connection = await self.resource_server(name.removeprefix(RESOURCE), client, only)
            method, definition = "resources/read", {"name": name}
        elif name.startswith(PROMPT):
            found = await self._named(PROMPTS, name.removeprefix(PROMPT), client, only)
            connection, method = found.connection, "prompts/get"
            definition = found.items[name.removeprefix(PROMPT)] | {"name": name}
        else:
            known = await self._known(name, client, only)
            found = known or await self._named(TOOLS, name, client, only)
            connection, method, definition = found.connection, "tools/call", found.items[name]
        call = RemoteCall(self.pool, connection, method, name, definition, client, peer)
        if method == "tools/call" and (hold := (await self._changed(found, [name])).get(name)):
            call.withheld = (
                f"{name} is withheld until a person accepts its new definition ({hold})."
            )
        return call

    async def resource_server(self, uri: str, client: Client, only: str) -> Connection:
        if _climbs(uri):
            raise Refusal("A resource's URI may not contain a `..` segment.")
        listed = await self.offer(RESOURCES, client, only, MAX_AGE)
        if uri in listed.items:
            return listed.items[uri].connection
        if uri in listed.withheld:
            raise Refusal(listed.withheld[uri])
        templates = await self.offer(TEMPLATES, client, only, MAX_AGE)
        for template, found in templates.items.items():
            with suppress(InvalidUriTemplate):
                if uri == template or UriTemplate.parse(template).match(uri) is not None:
                    return found.connection
        # A result may link to a resource that no list has. One candidate is safe to ask.
        connections = [each.connection for each in listed.listings]
        able = [each for each in connections if "resources" in each.terms.capabilities]
        if len(able) == 1 and not listed.failures:
            return able[0]
        raise _absent("such resource", listed)

    async def _known(self, name: str, client: Client, only: str) -> Listing | None:
        server = only or self._owners.get(name)
        if server is None or name in self._gateway.current.config.http_tools:
            return None
        found = await self.listing(server, TOOLS, client, MAX_AGE)
        if isinstance(found, str):
            raise UpstreamFailed(found)
        return found if name in found.items else None

    async def _named(self, kind: Kind, name: str, client: Client, only: str) -> Listing:
        offer = await self.offer(kind, client, only, _RELIST_AFTER)
        if name in offer.withheld:
            raise Refusal(offer.withheld[name])
        if name not in offer.items:
            raise _absent(f"{kind.capability.removesuffix('s')} {name}", offer)
        return offer.items[name]

    async def listing(
        self, server: str, kind: Kind, client: Client, max_age: float
    ) -> Listing | str:
        """The listing, or why there is none."""
        upstream = self.pool.upstreams.get(server)
        if upstream is None:
            return f"MCP server {server} is no longer configured."
        breaker = upstream.listing_breaker
        if not breaker.admits():
            return f"{upstream.last_failure} Its circuit breaker is open."
        try:
            found = await listing(await self.pool.open(server, client), kind, max_age)
        except Undelivered as failure:
            breaker.note(served=isinstance(failure, Crowded))
            upstream.last_failure = f"MCP server {server} is unavailable: {failure}."
            return self._log_once(upstream.last_failure)
        breaker.note(served=True)
        return found

    def _merge(self, offer: Offer, found: Listing, kind: Kind) -> None:
        offer.listings.append(found)
        http_tools = self._gateway.current.config.http_tools if kind is TOOLS else {}
        for name in found.items:
            rival = offer.items.pop(name, None)
            if not (rival or name in http_tools or name in offer.withheld):
                offer.items[name] = found
                continue
            owners = f"{rival.server if rival else 'another source'} and {found.server}"
            if kind.identity == "name":
                why = f"{name!r} is withheld: {owners} both offer it. Give one of them a prefix."
            else:
                why = f"A resource is withheld: {owners} both offer it. Use /mcp/{found.server}."
            offer.withheld[name] = self._log_once(why)

    async def _changed(self, found: Listing, names: Iterable[str]) -> dict[str, str]:
        unchecked = {name: found.items[name] for name in names if name not in found.pinned}
        holds = await self.pins.changed(found.server, unchecked) if unchecked else {}
        found.pinned |= unchecked.keys() - holds.keys()
        return holds

    async def _check_tools(self, offer: Offer, only: str) -> None:
        for found in offer.listings:
            offer.changed.update(await self._changed(found, found.items.keys() & offer.items))
        if not only:
            self._owners.update((name, found.server) for name, found in offer.items.items())
        for name in offer.withheld:
            self._owners.pop(name, None)

    def _log_once(self, message: str) -> str:
        if message not in self._logged:
            self._logged[message] = None
            log.warning("%s", message)
        return message


def _climbs(uri: str) -> bool:
    """URL parsers, the TypeScript SDK's among them, drop tabs, line breaks and trailing spaces."""
    return ".." in re.split(r"[/\\?#]", re.sub(r"[\x00-\x20]", "", unquote(uri)))


def _absent(what: str, offer: Offer) -> Refusal:
    if offer.failures:
        return UpstreamFailed(" ".join(offer.failures))
    return NotFound(f"There is no {what}.")
