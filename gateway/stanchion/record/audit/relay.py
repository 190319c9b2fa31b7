"""Copies every replica's audit lines to every other one, through Redis.

A replica that is scaled away takes its disk with it, and the others still have its chains.
"""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from stanchion.config.root import Config
from stanchion.record.audit.anchors import replica_id
from stanchion.record.audit.chain import Chunk
from stanchion.record.audit.files import COPIES, Appender
from stanchion.record.outbox import BACKLOG, Outbox
from stanchion.state.files import private_directory, publish
from stanchion.state.redis.client import Client, Script
from stanchion.state.store import Store

_SCRIPT = Script(Path(__file__).with_name("relay.lua"))
_KEPT_IN_REDIS = 64 << 20  # a replica that was away catches up from this
_READ_AT_ONCE = 32
_LEASE = 5.0
_OPEN_CHAINS = 1024
_decode = msgspec.msgpack.Decoder(Chunk).decode


class Relay:
    def __init__(self, config: Config, store: Store, client: Client) -> None:
        self._store = store
        self._client = client
        self._replica = replica_id(config.state)
        self._directory = config.state / COPIES
        self._cursor = self._directory / "cursor"
        self._file_size = config.retention.audit_file_size
        self._lock = (f"audit-relay:{self._replica}", os.urandom(8).hex())
        self._appenders: dict[str, Appender] = {}
        self.outbox = Outbox("The fleet's audit copy", self._send, most_at_once=8, capacity=BACKLOG)

    async def collect(self) -> None:
        """One worker does this for its replica."""
        while await self._store.lease(*self._lock, _LEASE):
            after = await asyncio.to_thread(self._read_cursor)
            request = ("read", self._replica, after, _READ_AT_ONCE)
            [(chunks, cursor)] = await self._client.run(_SCRIPT, request)
            if cursor == after:
                return
            await asyncio.to_thread(self._keep, [_decode(chunk) for chunk in chunks], cursor)

    async def finish(self) -> None:
        await self._store.release(*self._lock)

    async def _send(self, chunks: Sequence[Chunk]) -> None:
        encoded = [msgspec.msgpack.encode(chunk) for chunk in chunks]
        await self._client.run(_SCRIPT, ("add", self._replica, encoded, _KEPT_IN_REDIS))

    def _read_cursor(self) -> bytes:
        return self._cursor.read_bytes() if self._cursor.exists() else b"0-0"

    def _keep(self, chunks: Sequence[Chunk], cursor: bytes) -> None:
        runs: dict[str, list[list[Chunk]]] = {}
        for chunk in chunks:
            own = runs.setdefault(chunk.chain, [])
            if own and chunk.first == own[-1][-1].last + 1:
                own[-1].append(chunk)
            else:
                own.append([chunk])
        for chain, own in runs.items():
            appender = self._appenders.pop(chain, None)
            self._appenders[chain] = appender = appender or Appender(
                self._directory, self._file_size
            )
            for run in own:
                if new := [chunk for chunk in run if chunk.first > appender.last]:
                    appender.append(new)
        while len(self._appenders) > _OPEN_CHAINS:
            del self._appenders[next(iter(self._appenders))]
        private_directory(self._directory)
        publish(self._cursor, cursor, replace=True)
