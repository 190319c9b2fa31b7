"""HTTP over a Unix socket, which the gateway's HTTP client does not speak."""

import asyncio
from pathlib import Path
from typing import cast

import httptools

_MAX_CONNECTIONS = 8


class _Connection(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self) -> None:
        self._parser = httptools.HttpResponseParser(self)
        self._body: list[bytes] = []
        self._reply: asyncio.Future[bytes] | None = None

    def send(self, request: bytes) -> asyncio.Future[bytes]:
        self._body = []
        self._reply = asyncio.get_running_loop().create_future()
        self.transport.write(request)
        return self._reply

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_body(self, body: bytes) -> None:
        self._body.append(body)

    def on_message_complete(self) -> None:
        if self._reply and not self._reply.done():
            self._reply.set_result(b"".join(self._body))

    def connection_lost(self, exc: Exception | None) -> None:
        if self._reply and not self._reply.done():
            self._reply.set_exception(ConnectionResetError("the connection was closed"))


class UnixHttp:
    def __init__(self, socket: Path) -> None:
        self._socket = str(socket)
        self._idle: list[_Connection] = []
        self._slots = asyncio.Semaphore(_MAX_CONNECTIONS)

    async def post(self, path: str, body: bytes) -> bytes:
        """The reply's body, whatever its status. Raises OSError."""
        head = f"POST {path} HTTP/1.1\r\nHost: opa\r\nContent-Length: {len(body)}\r\n\r\n"
        async with self._slots:
            connection = await self._connection()
            try:
                reply = await connection.send(head.encode() + body)
            except BaseException:
                # Its answer must not be taken for that of the next request.
                connection.transport.abort()
                raise
            self._idle.append(connection)
            return reply

    def close(self) -> None:
        while self._idle:
            self._idle.pop().transport.abort()

    async def _connection(self) -> _Connection:
        while self._idle:
            connection = self._idle.pop()
            if not connection.transport.is_closing():
                return connection
        loop = asyncio.get_running_loop()
        return (await loop.create_unix_connection(_Connection, self._socket))[1]
