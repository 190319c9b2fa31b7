"""Finds the tool that a name stands for, under the live configuration."""

import asyncio
import importlib
from typing import TYPE_CHECKING

from stanchion.actions.action import Client
from stanchion.config.root import Config
from stanchion.core.errors import NotFound, Refusal
from stanchion.doors.tool.caller import may_call
from stanchion.doors.tool.http_tool import PlainTool
from stanchion.doors.tool.tool import Tool
from stanchion.pipeline.gateway import Gateway
from stanchion.pipeline.tool_guard import ToolGuard

if TYPE_CHECKING:
    from stanchion.doors.tool.mcp.catalog import Catalog
    from stanchion.doors.tool.mcp.link import Peer


class Toolbox:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._catalog: Catalog | None = None
        self.plain: dict[str, PlainTool] = {}
        self._follow(gateway.current.config)
        gateway.on_reload(lambda revision: self._follow(revision.config))

    async def catalog(self) -> "Catalog":
        if self._catalog is None:
            # The SDK takes most of a second to import: not at start, and not on the event loop.
            await asyncio.to_thread(importlib.import_module, f"{__package__}.mcp.endpoint")
            from stanchion.doors.tool.mcp.catalog import Catalog

            self._catalog = self._catalog or Catalog(self._gateway)
        return self._catalog

    async def find(self, name: str, client: Client, peer: "Peer | None" = None) -> Tool:
        """Raises `NotFound`, `UpstreamFailed`, or `Refusal` for a name that two servers have."""
        if name in self.plain and not (peer and peer.server):
            return self.plain[name]
        if not self._gateway.current.config.mcp_servers:
            raise NotFound(f"There is no tool {name}.")
        return await (await self.catalog()).find(name, client, peer)

    async def find_for_operator(self, name: str, client: Client) -> Tool:
        tool = await self.find(name, client)
        if tool.withheld:
            raise Refusal(tool.withheld, code="definition_changed")
        return tool

    async def find_allowed(
        self, guard: ToolGuard, name: str, client: Client, peer: "Peer | None" = None
    ) -> Tool:
        """Only a tool that the agent is shown can be called."""
        exchange = guard.exchange
        if not may_call(exchange, name):
            await guard.prepare(name, {}, None)  # Refuses before anything is said of the tool.
        tool = await self.find(name, client, peer)
        if tool.withheld:
            exchange.enforce(Refusal(tool.withheld, code="definition_changed"))
        if not await guard.visible([tool.definition]):
            raise Refusal(f"{name} is withheld from this agent.")
        return tool

    def has_process_for(self, client: Client, server: str) -> bool:
        return self._catalog is not None and self._catalog.pool.has(server, client)

    async def close(self) -> None:
        if self._catalog:
            await self._catalog.pool.close()

    def _follow(self, config: Config) -> None:
        limit, kept = config.limits.body, self.plain
        self.plain = {
            name: kept[name]
            if name in kept and (kept[name].settings, kept[name].wire.limit) == (settings, limit)
            else PlainTool(name, settings, limit)
            for name, settings in config.http_tools.items()
        }
