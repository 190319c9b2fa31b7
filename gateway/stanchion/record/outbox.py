"""A queue that is delivered in order, and again after each failure."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from itertools import islice
from math import inf
from typing import Generic, TypeVar

from stanchion.state.errors import StoreUnavailable

log = logging.getLogger(__name__)

T = TypeVar("T")
BACKLOG = 32 << 20
_RETRY_AFTER = 0.2


class Outbox(Generic[T]):
    """Past `capacity` bytes, new items are dropped."""

    def __init__(
        self,
        name: str,
        deliver: Callable[[Sequence[T]], Awaitable[None]],
        *,
        most_at_once: int = 1,
        capacity: float = inf,
    ) -> None:
        self._name = name
        self._deliver = deliver
        self._most_at_once = most_at_once
        self._capacity = capacity
        self._items: deque[tuple[T, int, float]] = deque()
        self._work = asyncio.Event()
        self._tried = asyncio.Event()
        self._delivered = 0
        self._dropping = False
        self.size = 0
        self.failing = False

    def add(self, item: T, size: int) -> None:
        if self.size < self._capacity:
            self._items.append((item, size, time.monotonic()))
            self.size += size
            self._work.set()
        elif not self._dropping:
            self._dropping = True
            log.error(
                "%s is too far behind and misses records. The audit log has them.", self._name
            )

    def delay(self) -> float:
        """How long the oldest item has waited."""
        return time.monotonic() - self._items[0][2] if self._items else 0

    async def delivered(self, timeout: float) -> bool:
        """Wait for what is queued now. False as soon as a delivery fails, or at the timeout."""
        target = self._delivered + len(self._items)
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while self._delivered < target:
                    await self._tried.wait()
                    if self.failing:
                        break
        return self._delivered >= target

    async def run(self) -> None:
        while True:
            await self._work.wait()
            await self._try_once()
            self._tried.set()
            self._tried.clear()
            if self.failing:
                await asyncio.sleep(_RETRY_AFTER)
            elif not self._items:
                self._work.clear()
                self._dropping = False

    async def _try_once(self) -> None:
        items = [item for item, _, _ in islice(self._items, self._most_at_once)]
        try:
            await self._deliver(items)
        except Exception as error:
            if not self.failing:
                cause = error.cause if isinstance(error, StoreUnavailable) else error
                log.error("%s cannot be written, and is tried again: %s", self._name, cause)
            self.failing = True
            return
        if self.failing:
            log.warning("%s is being written again.", self._name)
        self.failing = False
        self._delivered += len(items)
        for _ in items:
            self.size -= self._items.popleft()[1]
