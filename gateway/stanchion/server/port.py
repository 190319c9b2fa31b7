"""One listening port, served by uvicorn."""

import asyncio
import contextlib
import socket
import ssl
import time
from collections.abc import Iterator
from typing import Any

import uvicorn

from stanchion.config.listening import Tls
from stanchion.config.problems import ConfigError
from stanchion.pipeline.gateway import Gateway
from stanchion.server.connection import Connection

_IDLE_CONNECTION = 120  # longer than the clients' and load balancers' own, so that they close first
_LEAST_BACKLOG = 2048  # a burst past a low limits.concurrency gets 429, not a stalled handshake
_TICKS_A_SECOND = 10


class Port(uvicorn.Server):
    def __init__(self, app: Any, gateway: Gateway, tls: Tls | None) -> None:
        self._gateway = gateway
        limits = gateway.current.config.limits
        settings = uvicorn.Config(
            app,
            interface="asgi3",
            http=Connection,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            backlog=max(limits.concurrency, _LEAST_BACKLOG),
            timeout_keep_alive=_IDLE_CONNECTION,
            timeout_graceful_shutdown=round(limits.drain),
            ssl_certfile=tls.cert if tls else None,
            ssl_keyfile=tls.key if tls else None,
        )
        try:
            settings.load()
        except (OSError, ssl.SSLError) as error:
            raise ConfigError(f"tls: the certificate and key cannot be used: {error}") from error
        super().__init__(settings)

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_A_SECOND == 0:
            now, patience = time.monotonic(), self._gateway.current.config.limits.client_timeout
            for connection in list(self.server_state.connections):
                if isinstance(connection, Connection) and connection.is_stuck(now, patience):
                    connection.transport.abort()
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        closing = asyncio.create_task(super().shutdown(sockets))
        while not (await asyncio.wait([closing], timeout=1))[0]:
            # An idle TLS client never answers the goodbye, and asyncio would wait 30 s for it.
            for transport in [connection.transport for connection in self.server_state.connections]:
                if transport.is_closing() and not transport.get_write_buffer_size():
                    transport.abort()

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield
