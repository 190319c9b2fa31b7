"""Locks that hold across workers and replicas, and free themselves when their owner dies."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from weakref import WeakValueDictionary

from stanchion.core.errors import Unavailable
from stanchion.state.store import Store

_LEASE = 4.0
_POLL = 0.02


class Locks:
    def __init__(self, store: Store) -> None:
        self._store = store
        # Tasks of this process queue here, in order, so that only one of them polls the store.
        self._queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def held(self, name: str) -> AsyncIterator[None]:
        key, owner = f"lock:{name}", os.urandom(8).hex()
        async with self._queues.setdefault(name, asyncio.Lock()):
            while not await self._store.lease(key, owner, _LEASE):
                await asyncio.sleep(_POLL)
            renewal = asyncio.create_task(self._renew(key, owner))
            try:
                yield
            finally:
                renewal.cancel()
                with suppress(Unavailable):  # The lease runs out by itself.
                    await self._store.release(key, owner)

    async def _renew(self, key: str, owner: str) -> None:
        while True:
            await asyncio.sleep(_LEASE / 3)
            with suppress(Unavailable):
                await self._store.lease(key, owner, _LEASE)
