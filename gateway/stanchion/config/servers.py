"""The `mcp_servers` and `http_tools` sections: the tools that the gateway runs itself."""

from typing import Any

from pydantic import Field

from stanchion.config.values import Settings


class McpServer(Settings):
    url: str | None = None
    command: tuple[str, ...] | None = None
    prefix: str = ""


class HttpTool(Settings):
    url: str
    input_schema: dict[str, Any] = Field({"type": "object"}, alias="schema")
