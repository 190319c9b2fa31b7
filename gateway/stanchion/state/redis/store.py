"""Runs each batch as one call of `store.lua`."""

import asyncio
import logging
import time
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from stanchion.config.problems import ConfigError
from stanchion.config.storage import Redis
from stanchion.state.batching import RATE_SLICES, BatchingStore, Operation
from stanchion.state.errors import StoreUnavailable, refuse_newer
from stanchion.state.holdings import Round
from stanchion.state.redis.client import Client, Command, Script
from stanchion.state.redis.server import Server, inspect
from stanchion.state.store import Amount, Balance

log = logging.getLogger(__name__)

FORMAT = 1
_SCRIPT = Script(Path(__file__).with_name("store.lua"))
_DURABLE_WITHIN = 3.0  # `appendfsync everysec` may take two seconds
_DURABLE_AT_ONCE = 128  # each blocks a connection
_INSPECT_EVERY = 5.0
_new = tuple.__new__
_UNTOUCHED = Balance()


class RedisStore(BatchingStore):
    def __init__(self, client: Client, server: Server) -> None:
        super().__init__()
        self.client = client
        self._server = server
        self._inspected = time.monotonic()
        self._batches = count(1)
        self._durable_turns = asyncio.Semaphore(_DURABLE_AT_ONCE)

    @classmethod
    async def open(cls, settings: Redis) -> "RedisStore":
        client = Client(settings)
        try:
            server = await inspect(client)
            if server.unfit:
                raise ConfigError(f"redis: {server.unfit}")
            [stored] = await client.send(("GET", client.prefix + "format"))
            refuse_newer("redis", int(stored or FORMAT), FORMAT)
            if not stored:
                await _mark_format(client)
        except BaseException:
            await client.close()
            raise
        if server.risk:
            log.warning(server.risk)
        return cls(client, server)

    async def _execute(self, rounds: list[Round], operations: list[Operation]) -> Sequence[Any]:
        if self._server.unfit:
            raise StoreUnavailable(f"Redis {self._server.unfit}")
        counts = rounds or any(operation[0] == "reserve" for operation in operations)
        batch = (self._owner, next(self._batches) if counts else 0, RATE_SLICES, rounds, operations)
        [results] = await self.client.run(_SCRIPT, batch)
        # Lua has no nil in lists, and does not tell text from bytes.
        for place, operation in enumerate(operations):
            if operation[0] == "get":
                results[place] = [None if value is False else value for value in results[place]]
            elif operation[0] == "read":
                results[place][1] = results[place][1].decode()
            elif operation[0] == "listed":
                results[place] = [(key.decode(), value) for key, value in results[place]]
        return list(results)

    async def _swap_durably(self, operation: Operation) -> bool:
        replicas, within = self.client.settings.replicas, int(_DURABLE_WITHIN * 1000)
        waits: list[Command] = [("WAITAOF", 1, 0, within)] if self._server.confirms_fsync else []
        waits += [("WAIT", replicas, within)] if replicas else []
        if not waits:
            return bool(await self._submit(operation))
        # These commands block their connection, and cover only what was written on it.
        batch = (self._owner, 0, RATE_SLICES, (), [operation])
        try:
            async with asyncio.timeout(self.client.settings.timeout + 3 * _DURABLE_WITHIN):
                async with self._durable_turns:
                    patience = len(waits) * _DURABLE_WITHIN
                    [made], *acks = await self.client.run(_SCRIPT, batch, *waits, patience=patience)
        except TimeoutError:
            raise StoreUnavailable("too many writes are waiting for Redis's disk") from None
        on_disk = not self._server.confirms_fsync or acks[0][0] == 1
        if made and not (on_disk and (not replicas or acks[-1] >= replicas)):
            cause = "too few Redis replicas confirmed it" if on_disk else "Redis did not sync it"
            log.error("A write was refused because %s within %g s.", cause, _DURABLE_WITHIN)
            raise StoreUnavailable(cause)
        return bool(made)

    def _balances(self, results: list[list[list[int]]]) -> list[Balance]:
        return [
            _new(Balance, [_new(Amount, part) for part in parts]) if parts else _UNTOUCHED
            for parts in results
        ]

    async def _upkeep(self) -> None:
        if time.monotonic() - self._inspected < _INSPECT_EVERY and not self._failing:
            return
        # After a restart or a failover it is another server, perhaps an empty one.
        server = await inspect(self.client)
        if server.risk and server.risk != self._server.risk:
            log.warning(server.risk)
        self._server, self._inspected = server, time.monotonic()
        await _mark_format(self.client)

    async def _disconnect(self) -> None:
        await self.client.close()


async def _mark_format(client: Client) -> None:
    await client.send(("SET", client.prefix + "format", FORMAT, "NX"))
