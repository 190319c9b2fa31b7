"""Connections to Redis. A command is sent once, within a time limit, and never repeated."""

import asyncio
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgpack
from redis.asyncio.connection import ConnectionPool, SSLConnection, parse_url
from redis.asyncio.sentinel import Sentinel, SentinelConnectionPool
from redis.exceptions import NoScriptError, RedisError

from stanchion.config.problems import ConfigError
from stanchion.config.storage import Redis
from stanchion.state.errors import StoreUnavailable

Command = Sequence[str | bytes | int]

_MOST_CONNECTIONS = 256


class Script:
    """Takes the key prefix and one MessagePack value, and returns one."""

    def __init__(self, path: Path) -> None:
        self.source = path.read_bytes()
        self.sha = hashlib.sha1(self.source, usedforsecurity=False).hexdigest()


def pack(value: object) -> bytes:
    # Redis's Lua knows only the first MessagePack, in which text and bytes are one type.
    return bytes(msgpack.packb(value, use_bin_type=False))


class Client:
    def __init__(self, settings: Redis) -> None:
        self.settings = settings
        self.prefix = f"{settings.prefix}:"
        self._sentinel: Sentinel | None = None
        try:
            self._pool = self._make_pool(settings)
        except ValueError:
            # The library's own message may quote part of the password.
            raise ConfigError(
                "redis: is not a Redis URL. Write redis://host:6379/0, or rediss:// for TLS, "
                "and percent-encode the password"
            ) from None

    async def send(self, *commands: Command, patience: float = 0) -> list[Any]:
        """Send commands on one connection. `patience` is added to the time limit."""
        try:
            async with asyncio.timeout(self.settings.timeout + patience):
                connection = await self._pool.get_connection()  # type: ignore[no-untyped-call]
                try:
                    await connection.send_packed_command(connection.pack_commands(commands))
                    return [await connection.read_response() for _ in commands]
                except BaseException:
                    # Replies may still be on their way, or this server is no longer the primary.
                    await connection.disconnect(nowait=True)
                    raise
                finally:
                    await self._pool.release(connection)
        except TimeoutError as error:
            raise StoreUnavailable("Redis did not answer in time") from error
        except (RedisError, OSError) as error:
            raise StoreUnavailable(error) from error

    async def run(
        self, script: Script, argument: object, *then: Command, patience: float = 0
    ) -> list[Any]:
        """The script's result, followed by the replies to `then`."""
        arguments = (0, self.prefix, pack(argument))
        try:
            replies = await self.send(("EVALSHA", script.sha, *arguments), *then, patience=patience)
        except StoreUnavailable as error:
            if not isinstance(error.__cause__, NoScriptError):
                raise
            replies = await self.send(("EVAL", script.source, *arguments), *then, patience=patience)
        return [msgpack.unpackb(replies[0], raw=True), *replies[1:]]

    async def close(self) -> None:
        await self._pool.disconnect()
        if self._sentinel:
            await self._sentinel.aclose()

    def _make_pool(self, settings: Redis) -> ConnectionPool:
        options: dict[str, Any] = {
            "protocol": 2,
            "socket_timeout": None,
            "socket_connect_timeout": settings.timeout,
            "max_connections": _MOST_CONNECTIONS,
            **parse_url(settings.url.get_secret_value()),
        }
        if settings.password:
            options["password"] = settings.password.get_secret_value()
        encrypted = options.get("connection_class") is SSLConnection
        files = {
            "ssl_ca_certs": settings.ca_file,
            "ssl_certfile": settings.cert_file,
            "ssl_keyfile": settings.key_file,
        }
        tls: dict[str, Any] = {name: str(path) for name, path in files.items() if path}
        if tls and not encrypted:
            raise ConfigError("redis: has TLS files, but its URL does not start with rediss://")
        if not (sentinel := settings.sentinel):
            return ConnectionPool(**options | tls)
        # A silent sentinel must leave time to ask the others.
        each = settings.timeout / (len(sentinel.addresses) + 1)
        self._sentinel = Sentinel(
            sentinel.addresses,
            sentinel_kwargs={
                "password": sentinel.password and sentinel.password.get_secret_value(),
                "protocol": 2,
                "socket_timeout": each,
                "socket_connect_timeout": each,
                "ssl": encrypted,
                **tls,
            },
        )
        for name in ("host", "port", "connection_class"):
            options.pop(name, None)
        return SentinelConnectionPool(  # type: ignore[no-untyped-call]
            sentinel.service, self._sentinel, ssl=encrypted, **options | tls
        )
