"""The two ends between which a connection stands: a link to a server, and a client."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Protocol

from stanchion.core.jsonio import Json, JsonObject
from stanchion.doors.tool.tool import Unanswered, Undelivered

Relay = Callable[[JsonObject], Awaitable[None]]


class SessionLost(Undelivered):
    """The server has forgotten the session, or its process has ended."""


class HttpFailure(Unanswered):
    """An HTTP error with no JSON-RPC error in it."""

    def __init__(self, status: int) -> None:
        super().__init__(f"it answered HTTP {status}")
        self.status = status


class Link(Protocol):
    """Carries JSON-RPC messages. Raises `Undelivered` and `Unanswered`."""

    alive: bool
    session: str  # the server's Mcp-Session-Id

    def agree(self, version: str, *, one_client: bool) -> None:
        """Note what was negotiated, and whether all that the server says is for one client."""

    async def exchange(
        self, request: JsonObject, headers: Mapping[str, str], relay: Relay
    ) -> JsonObject:
        """The response to a request. What the server sends before it goes to `relay`."""

    async def send(self, message: JsonObject) -> None:
        """Send a notification or a response."""

    async def listen(self) -> None:
        """Receive what a handshake-era server sends unasked, until the link or the stream ends."""

    async def close(self) -> None: ...


class Peer(Protocol):
    """The client on whose behalf a request is made, or which watches for changes."""

    server: str  # the one server that it addresses, or nothing for all
    params: JsonObject  # what it sent besides the name and the arguments, to be passed on

    async def notify(self, method: str, params: JsonObject) -> None: ...

    async def ask(self, method: str, params: JsonObject) -> JsonObject:
        """Pass on a server's request. Returns `{"result": ...}` or `{"error": ...}`."""


def is_response(message: JsonObject) -> bool:
    return "method" not in message and ("result" in message or "error" in message)


def error(code: int, message: str, data: Json = None) -> JsonObject:
    return {"error": {"code": code, "message": message} | ({} if data is None else {"data": data})}


def with_form(screened: JsonObject, original: JsonObject) -> JsonObject:
    """An elicitation's form and link are for a person, and their values return to the server."""
    return screened | {key: original[key] for key in ("requestedSchema", "url") if key in original}


def object_at(parent: JsonObject, key: str) -> JsonObject:
    """A member that should be an object. Peers are not trusted to follow the schema."""
    value = parent.get(key)
    return value if isinstance(value, dict) else {}
