"""The agent port."""

from stanchion.doors.http import Receive, Scope, Send, send_json
from stanchion.doors.model.door import ModelDoor
from stanchion.doors.tool.door import ToolDoor
from stanchion.pipeline.gateway import Gateway
from stanchion.telemetry.gauges import guard_health


class AgentApp:
    def __init__(self, gateway: Gateway, tools: ToolDoor) -> None:
        self._gateway = gateway
        self._models = ModelDoor(gateway)
        self._tools = tools

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        if path == "/mcp" or path.startswith(("/mcp/", "/tools/")):
            await self._tools(scope, receive, send)
        elif path == "/healthz":
            await send_json(send, 200, {"status": "ok"})
        elif path == "/readyz":
            down = [guard for guard, up in (await guard_health(self._gateway)).items() if not up]
            await send_json(send, 503 if down else 200, {"ready": not down, "unavailable": down})
        else:
            await self._models(scope, receive, send)
