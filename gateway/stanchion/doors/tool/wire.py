"""HTTP requests to tools, with their failures sorted by whether the request can have arrived."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager

from pyreqwest.exceptions import BuilderError, PyreqwestError
from pyreqwest.response import Response

from stanchion.config.servers import ToolServer
from stanchion.doors.tool.tool import Reply, Unanswered, Undelivered
from stanchion.upstream.http import cancellable, never_connected, new_client

_DAY = 86400
# A proxy in front of the tool gave up waiting, or (303) the tool acted and points elsewhere.
_UNDECIDED = frozenset({303, 502, 504})


class Wire:
    def __init__(self, url: str, settings: ToolServer, limit: int) -> None:
        self.limit = limit
        self._url = url
        self._headers = {"content-type": "application/json", **settings.plain_headers()}
        self._client = new_client(ca_file=settings.ca_file, timeout=_DAY)  # Callers keep the time.

    @asynccontextmanager
    async def request(
        self, method: str, headers: Mapping[str, str], body: bytes | None = None
    ) -> AsyncIterator[Response]:
        try:
            builder = self._client.request(method, self._url).headers({**headers, **self._headers})
            if body is not None:
                builder = builder.body_bytes(body)
            request = builder.streamed_read_buffer_limit(0).build_streamed()
            async with AsyncExitStack() as stack:
                yield await cancellable(stack.enter_async_context(request))
        except PyreqwestError as error:
            if isinstance(error, BuilderError) or never_connected(error):
                raise Undelivered("its upstream could not be reached") from None
            raise Unanswered("the connection broke before the answer was complete") from None

    async def body(self, response: Response) -> bytes:
        body = bytearray()
        while chunk := await cancellable(response.body_reader.read_chunk()):
            body += chunk
            if len(body) > self.limit:
                raise Unanswered(f"the answer is larger than {self.limit} bytes (limits.body)")
        return bytes(body)


def http_failure(status: int, value: object = None) -> Reply:
    return Reply(
        "unknown" if status in _UNDECIDED else "failed",
        value,
        cause=f"its upstream answered HTTP {status}",
        outage=status >= 500 or status in (408, 429),
    )
