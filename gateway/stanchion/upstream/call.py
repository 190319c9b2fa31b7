"""One call to a model, whichever way it travels."""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from typing import Literal, NamedTuple, Protocol

Api = Literal["openai", "anthropic"]
NEVER_SENT = "upstream_unreachable"


class Outgoing(NamedTuple):
    api: Api  # the one that the caller speaks
    method: str
    path: str  # after `/v1`, with any query: `/chat/completions`, `/messages?beta=true`
    headers: Mapping[str, str]  # the caller's
    body: bytes
    stream: bool
    traceparent: str
    limit: int  # the largest reply, in bytes


class Incoming(Protocol):
    """Reading raises `UpstreamFailed` or `UpstreamTimeout`."""

    status: int
    headers: list[tuple[bytes, bytes]]  # those that the caller should see
    content_type: str

    async def read(self) -> bytes: ...

    async def chunk(self) -> bytes | None: ...


class Transport(Protocol):
    def send(self, outgoing: Outgoing) -> AbstractAsyncContextManager[Incoming]:
        """Raises `UpstreamFailed`, with the code `NEVER_SENT` if the provider cannot have it."""
