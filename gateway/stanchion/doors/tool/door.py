"""The tool door: `/tools/{name}`, `/mcp` and `/mcp/{server}`, and the work behind them."""

import asyncio
from typing import TYPE_CHECKING

from stanchion.actions.action import Action
from stanchion.doors.http import Receive, Scope, Send, send_json
from stanchion.doors.tool.recovery import Recovery
from stanchion.doors.tool.route import PREFIX, ToolRoute
from stanchion.doors.tool.runner import Runner
from stanchion.doors.tool.toolbox import Toolbox
from stanchion.doors.tool.worker import Worker
from stanchion.pipeline.gateway import Gateway

if TYPE_CHECKING:
    from stanchion.doors.tool.mcp.endpoint import Endpoint

_NO_TOOLS = {
    "jsonrpc": "2.0",
    "id": None,
    "error": {"code": -32601, "message": "This gateway has no mcp_servers and no http_tools."},
}


class ToolDoor:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._toolbox = Toolbox(gateway)
        self._runner = Runner(gateway)
        self._recovery = Recovery(gateway, self._toolbox, self._runner)
        self._worker = Worker(gateway, self._toolbox, self._runner, self._recovery)
        self._route = ToolRoute(gateway, self._toolbox, self._runner)
        self._endpoint: Endpoint | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        config = self._gateway.current.config
        if scope["path"].startswith(PREFIX):
            await self._route(scope, receive, send)
        elif config.mcp_servers or config.http_tools:
            await (self._endpoint or await self._open_endpoint())(scope, receive, send)
        else:
            await send_json(send, 404, _NO_TOOLS, [])

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._worker.run_approved())
                tasks.create_task(self._worker.run_lookups())
                if self._gateway.current.config.mcp_servers:
                    await self._open_endpoint()
        finally:
            await self._toolbox.close()

    async def drain(self) -> None:
        """End the streams that would never end, start no approved call, and let writes finish."""
        self._worker.stopping = True
        if self._endpoint:
            self._endpoint.end_watches()
        await self._runner.drain()

    async def compensate(self, action_id: str, approver: str) -> Action:
        work = self._runner.protect(self._recovery.compensate(action_id, approver))
        return await asyncio.shield(work)

    async def _open_endpoint(self) -> "Endpoint":
        catalog = await self._toolbox.catalog()
        from stanchion.doors.tool.mcp.endpoint import Endpoint

        if self._endpoint is None:
            self._endpoint = Endpoint(self._gateway, self._toolbox, catalog, self._runner)
        return self._endpoint
