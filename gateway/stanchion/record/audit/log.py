"""This process's chain on its way to the disk."""

import asyncio
import time
from collections.abc import Sequence

from msgspec import structs

from stanchion.config.root import Config
from stanchion.record.audit.anchors import Anchor, Anchors, replica_id
from stanchion.record.audit.chain import Chain, Chunk
from stanchion.record.audit.files import AUDIT, Appender
from stanchion.record.outbox import Outbox
from stanchion.state.files import private_directory
from stanchion.state.keys import Keys

_ANCHOR_REFRESH = 30.0  # an idle chain's anchor comes back after the store was emptied


class AuditLog:
    def __init__(self, config: Config, anchors: Anchors, keys: Keys) -> None:
        directory = private_directory(config.state / AUDIT)
        self._replica = replica_id(config.state)
        self._anchors = anchors
        self._chain = Chain(keys)
        self._appender = Appender(directory, config.retention.audit_file_size)
        self._head = self._anchored = Anchor(self._replica, time.time())
        self._anchored_at = time.monotonic()
        self.outbox = Outbox("The audit log", self._write, most_at_once=64)

    async def start(self) -> None:
        await self._anchors.update(self._chain.name, lambda _: self._head, durable=True)

    def append(self, bodies: Sequence[bytes]) -> Chunk:
        chunk = self._chain.extend(bodies)
        self.outbox.add(chunk, len(chunk.data))
        return chunk

    async def anchor(self) -> None:
        """Tell the store how far the chain has reached the disk."""
        head, now = self._head, time.monotonic()
        if head is self._anchored and now - self._anchored_at < _ANCHOR_REFRESH:
            return
        await self._anchors.update(
            self._chain.name, lambda old: structs.replace(head, first=old.first) if old else head
        )
        self._anchored, self._anchored_at = head, now

    async def finish(self) -> None:
        if self._appender.segment:
            await self.anchor()
        else:
            await self._anchors.update(self._chain.name, lambda _: None)

    async def _write(self, chunks: Sequence[Chunk]) -> None:
        await asyncio.to_thread(self._appender.append, chunks)
        first = self._appender.segment.first if self._appender.segment else 1
        self._head = Anchor(self._replica, time.time(), first, chunks[-1].last, chunks[-1].mac)
