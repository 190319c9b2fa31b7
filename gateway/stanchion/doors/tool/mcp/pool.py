"""This worker's connections to MCP servers: one for each client, bounded, following reloads."""

import asyncio
import time
from collections.abc import Coroutine
from typing import Any

from stanchion.actions.action import Client
from stanchion.config.root import Config
from stanchion.core.jsonio import JsonObject
from stanchion.doors.tool.mcp.connection import Connection
from stanchion.doors.tool.mcp.upstream import Upstream
from stanchion.doors.tool.tool import Undelivered
from stanchion.pipeline.gateway import Gateway

_MAX_HTTP_CONNECTIONS = 512
_SWEEP_PAUSE = 1.0
_RECENT = 2.0  # a connection that was just handed out may be about to be used
_EVERYONE = Client()


class Crowded(Undelivered):
    """The server is well, but has as many processes as it may."""


class Pool:
    def __init__(self, gateway: Gateway) -> None:
        self.upstreams: dict[str, Upstream] = {}
        self._actions = gateway.actions
        self._connections: dict[Upstream, dict[str, Connection]] = {}
        self._stateless: set[Upstream] = set()
        self._closing: set[asyncio.Task[None]] = set()
        self._follow(gateway.current.config)
        gateway.on_reload(lambda revision: self._follow(revision.config))
        self._sweeper = asyncio.create_task(self._sweep())

    async def open(self, server: str, client: Client) -> Connection:
        """Raises `Undelivered`."""
        upstream = self.upstreams.get(server)
        if upstream is None:
            raise Undelivered("its server is no longer configured")
        client = self._as_seen_by(upstream, client)
        connections = self._connections[upstream]
        connection = connections.get(client.key)
        if connection is None:
            self._make_room(upstream)
            connection = connections[client.key] = Connection(upstream, client)
        connection.last_used = time.monotonic()
        await connection.open()
        if not client.handshake:
            self._learn(connection)
        return connection

    def has(self, server: str, client: Client) -> bool:
        upstream = self.upstreams.get(server)
        if upstream is None:
            return False
        return self._as_seen_by(upstream, client).key in self._connections[upstream]

    def notify(self, client: Client, method: str, params: JsonObject) -> None:
        for connections in self._connections.values():
            if connection := connections.get(client.key):
                connection.notify(method, params)

    def end(self, client: Client) -> None:
        """The client has ended its session."""
        for upstream, connections in self._connections.items():
            if connection := connections.pop(client.key, None):
                self._in_background(_close_when_unused(connection))
            self._in_background(upstream.end_session(client))

    async def close(self) -> None:
        self._sweeper.cancel()
        for connections in self._connections.values():
            for connection in connections.values():
                self._in_background(connection.close())
        if self._closing:
            await asyncio.wait(self._closing, timeout=5)

    def _as_seen_by(self, upstream: Upstream, client: Client) -> Client:
        stateless = upstream in self._stateless and not client.handshake
        return _EVERYONE if stateless or upstream.settings.shared else client

    def _learn(self, connection: Connection) -> None:
        """The stateless revision has no sessions, so its clients can share one connection."""
        upstream, connections = connection.upstream, self._connections.get(connection.upstream, {})
        if not connection.terms.stateless:
            self._stateless.discard(upstream)
        elif upstream not in self._stateless and "" not in connections:
            self._stateless.add(upstream)
            connections.pop(connection.client.key, None)
            connection.client = _EVERYONE
            connections[""] = connection

    def _make_room(self, upstream: Upstream) -> None:
        connections, settings = self._connections[upstream], upstream.settings
        if len(connections) < (
            settings.max_processes if settings.command else _MAX_HTTP_CONNECTIONS
        ):
            return
        oldest = min(connections.values(), key=lambda each: (each.users > 0, each.last_used))
        if not settings.command and oldest.users:
            return  # They are as many as the requests in progress, which have their own limit.
        if settings.command and not _unused_for(oldest, _RECENT):
            raise Crowded(f"all {len(connections)} of its processes are in use (max_processes)")
        self._in_background(connections.pop(oldest.client.key).close())

    def _follow(self, config: Config) -> None:
        kept = self.upstreams
        self.upstreams = {
            name: kept[name]
            if name in kept and kept[name].settings == settings
            else Upstream(name, settings, config.limits.body, self._actions)
            for name, settings in config.mcp_servers.items()
        }
        old = self._connections
        self._connections = {each: old.pop(each, {}) for each in self.upstreams.values()}
        self._stateless -= old.keys()
        for connections in old.values():
            for connection in connections.values():
                self._in_background(_close_when_unused(connection))

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_PAUSE)
            for upstream, connections in self._connections.items():
                for key, connection in list(connections.items()):
                    if _unused_for(connection, upstream.settings.idle):
                        self._in_background(connections.pop(key).close())

    def _in_background(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)


def _unused_for(connection: Connection, seconds: float) -> bool:
    return not connection.users and time.monotonic() - connection.last_used >= seconds


async def _close_when_unused(connection: Connection) -> None:
    while connection.users:
        await asyncio.sleep(0.1)
    await connection.close()
