"""The `mcp_servers` and `http_tools` sections: the tools that the gateway runs itself."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SecretStr, model_validator

from stanchion.config.values import Seconds, Settings

_Url = Annotated[str, Field(pattern=r"^https?://[^/\s]+")]
_Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Breaker(Settings):
    failures: int = Field(default=5, gt=0)
    """The calls in a row that the upstream must fail to serve before it is left alone."""
    pause: Seconds = 10
    """How long it is left alone before one call tries it again."""


class ToolServer(Settings):
    headers: dict[str, SecretStr] = {}
    """Sent with every HTTP request. Credentials go here; agents never see them."""
    ca_file: Path | None = None
    breaker: Breaker = Breaker()

    def plain_headers(self) -> dict[str, str]:
        return {name.lower(): value.get_secret_value() for name, value in self.headers.items()}


class McpServer(ToolServer):
    url: _Url | None = None
    """A Streamable HTTP endpoint."""
    command: tuple[str, ...] | None = Field(default=None, min_length=1)
    """A stdio server: the program and its arguments."""
    cwd: Path = Path()
    env: dict[_Variable, SecretStr] = {}
    inherit_env: tuple[_Variable, ...] = ("PATH",)
    """The gateway's own variables that a stdio server gets besides `env`."""
    prefix: str = Field(default="", pattern=r"^[A-Za-z0-9_.-]*$")
    """Put before the names of this server's tools and prompts."""
    trust_hints: bool = False
    """Treat a tool with `readOnlyHint` as a read, unless `tools` gives it a risk."""
    may_ask: tuple[Literal["elicitation", "sampling", "roots"], ...] = ("elicitation", "sampling")
    """What the server may ask of a client. With `roots`, the agent chooses a server's folders."""
    shared: bool = False
    """One upstream session or process for all clients. Only for a server that keeps no state."""
    max_processes: int = Field(default=32, gt=0)
    """Of a stdio server, on each worker."""
    idle: Seconds = 900
    """How long an unused process is kept."""
    timeout: Seconds = 30
    """For starting, connecting and listing. Calls have their tool's `timeout`."""

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if (self.url is None) == (self.command is None):
            raise ValueError("set either url or command")
        if self.url and self.env:
            raise ValueError("env is for a server with a command; use headers")
        if self.command and self.headers:
            raise ValueError("headers are for a server with a url; use env")
        return self


class HttpTool(ToolServer):
    url: _Url
    """The arguments are POSTed here as JSON."""
    description: str = ""
    """Shown to MCP clients."""
    input_schema: dict[str, Any] = Field({"type": "object"}, alias="schema")
