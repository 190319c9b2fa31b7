"""A tool as the runner sees it, whether it is reached by plain HTTP or by MCP."""

from collections.abc import Mapping, Sequence
from typing import Literal, Protocol

from msgspec import Struct

from stanchion.actions.action import Client
from stanchion.core.jsonio import Json, JsonObject
from stanchion.doors.tool.breaker import CircuitBreaker

# In policy, MCP resources and prompts are tools whose names begin like this.
RESOURCE = "resource:"
PROMPT = "prompt:"


class Undelivered(Exception):  # noqa: N818
    """The request provably never reached the tool. The message holds no user data."""


class Unanswered(Exception):  # noqa: N818
    """The request may have reached the tool, and no answer came. The message holds no user data."""


class Reply(Struct, frozen=True):
    # `interrupted`: the tool has done nothing yet, and wants to be called again with more input.
    status: Literal["ok", "failed", "unknown", "interrupted"]
    value: Json = None  # from the upstream, not screened yet
    cause: str = ""  # in the gateway's words
    protocol_error: bool = False  # `value` is a JSON-RPC error, not a result
    delivered: bool = True
    outage: bool = False  # the upstream is at fault, not the call


class Tool(Protocol):
    name: str
    server: str  # the MCP server; empty for an HTTP tool
    client: Client
    definition: JsonObject
    read_only: bool
    withheld: str  # why it may not be called now, if its definition has changed
    breaker: CircuitBreaker

    async def connect(self) -> None:
        """Do what must be done before a request can leave. Raises `Undelivered`."""

    async def send(self, arguments: JsonObject, context: Mapping[str, str]) -> Reply:
        """Call the tool once. `context` holds `traceparent` and `idempotency-key`."""

    def data(self, value: Json) -> Json:
        """What a result says, without the protocol's wrapping."""

    def resumable(self, screened: Json, original: Json) -> Json:
        """An interruption for the caller, with the parts that will return to the tool intact."""


def at_path(value: Json, path: Sequence[str]) -> Json:
    """The part of a JSON value at a path of keys and list positions, or None."""
    for part in path:
        if isinstance(value, list) and part.isdecimal() and int(part) < len(value):
            value = value[int(part)]
        elif isinstance(value, dict):
            value = value.get(part)
        else:
            return None
    return value
