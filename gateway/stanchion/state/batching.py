"""What the two stores share: the operations of one event-loop tick travel as one batch.

A batch is one SQLite transaction or one Redis script call. One batch is under way at a time,
and the operations that arrive meanwhile form the next, so nothing waits on a timer.
"""

import asyncio
import logging
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from stanchion.core.jsonio import utf8
from stanchion.state.errors import StoreUnavailable
from stanchion.state.holdings import Holdings, Round
from stanchion.state.store import Account, Amount, Balance, Change, Reservation

log = logging.getLogger(__name__)

Operation = tuple[Any, ...]  # its name, the keys that it reads, then its other arguments

OWNER_LEASE = 15.0  # how long reservations outlive their process
RATE_SLICES = 30  # a rate's window is counted in this many parts
_UPKEEP_INTERVAL = 0.5


def _key(kind: str, name: str) -> str:
    """Any name as text that a database takes. SQLite binds text four times as fast as bytes."""
    return kind + (name if name.isascii() else utf8(name).decode("latin-1"))


def _name(key: str) -> str:
    return key[2:].encode("latin-1").decode("utf-8", "surrogatepass")


def _swap_operation(changes: Sequence[Change]) -> Operation:
    keys = [_key("v:", change.key) for change in changes]
    parts = [
        (c.expected, c.value, c.ttl, None if c.index is None else _key("i:", c.index), c.rank)
        for c in changes
    ]
    return ("swap", keys, parts)


class BatchingStore(ABC):
    def __init__(self) -> None:
        self._owner = "o:" + os.urandom(6).hex()
        self._loop = asyncio.get_running_loop()
        self._holdings = Holdings()
        self._operations: list[Operation] = []
        self._answers: list[asyncio.Future[Any]] = []
        self._reserving: list[tuple[int, str]] = []  # places in the batch, and reservation ids
        self._work = asyncio.Event()
        self._renewed = -OWNER_LEASE
        self._failing = self._closed = False
        self._tasks = [asyncio.create_task(self._run()), asyncio.create_task(self._keep_up())]

    @abstractmethod
    async def _execute(self, rounds: list[Round], operations: list[Operation]) -> Sequence[Any]:
        """Apply the settlements, then the operations, and return each operation's result."""

    @abstractmethod
    async def _swap_durably(self, operation: Operation) -> bool: ...

    @abstractmethod
    def _balances(self, results: Any) -> list[Balance]: ...

    @abstractmethod
    async def _upkeep(self) -> None: ...

    @abstractmethod
    async def _disconnect(self) -> None: ...

    async def get(self, keys: Sequence[str]) -> list[bytes | None]:
        values: list[bytes | None] = await self._submit(("get", [_key("v:", key) for key in keys]))
        return values

    async def put(self, values: Mapping[str, bytes], ttl: float | None) -> None:
        await self._submit(("put", (), [(_key("v:", k), v) for k, v in values.items()], ttl))

    async def swap(self, changes: Sequence[Change], *, durable: bool = False) -> bool:
        operation = _swap_operation(changes)
        return bool(await (self._swap_durably(operation) if durable else self._submit(operation)))

    async def listed(
        self, index: str, *, limit: int, newest_first: bool = False, offset: int = 0
    ) -> list[tuple[str, bytes]]:
        page = (max(0, min(number, 1 << 31)) for number in (limit, offset))
        rows = await self._submit(("listed", (), _key("i:", index), newest_first, *page))
        return [(_name(key), value) for key, value in rows]

    async def count(self, index: str) -> int:
        return int(await self._submit(("count", (), _key("i:", index))))

    async def append(self, log: str, entry: bytes, ttl: float, links: Mapping[str, bytes]) -> None:
        pairs = [(_key("v:", k), v) for k, v in links.items()]
        await self._submit(("append", (), _key("l:", log), entry, ttl, pairs))

    async def read(self, log: str, after: str = "") -> tuple[list[bytes], str]:
        entries, cursor = await self._submit(("read", (), _key("l:", log), after))
        return entries, cursor

    async def reserve(self, id: str, accounts: Sequence[Account], amount: Amount) -> Reservation:
        keys = [_key("a:", account.key) for account in accounts]
        targets = [(key, a.caps, a.ttl) for key, a in zip(keys, accounts, strict=True)]
        answer = self._submit(("reserve", keys, targets, amount))
        self._reserving.append((len(self._answers) - 1, id))
        try:
            made, balances = await answer
        except asyncio.CancelledError:
            self._holdings.drop(id)
            self._work.set()
            raise
        return Reservation(made, self._balances(balances))

    async def settle(self, id: str | None, accounts: Sequence[Account], used: Amount) -> None:
        for key, _, ttl in accounts:
            self._holdings.spend(_key("a:", key), ttl, used)
        if id is not None:
            self._holdings.drop(id)
        self._work.set()

    async def balances(self, keys: Sequence[str]) -> list[Balance]:
        return self._balances(await self._submit(("balances", [_key("a:", key) for key in keys])))

    async def grant(self, account: Account, extra: Amount) -> None:
        await self._submit(("grant", [_key("a:", account.key)], account.ttl, extra))

    async def hit(self, key: str, limit: int, window: float) -> float:
        wait: float = await self._submit(("hit", (_key("r:", key),), limit, window))
        return wait

    async def lease(self, key: str, owner: str, ttl: float) -> bool:
        return bool(await self._submit(("lease", [_key("k:", key)], utf8(owner), ttl)))

    async def release(self, key: str, owner: str) -> None:
        await self._submit(("swap", [_key("k:", key)], [(utf8(owner), None, None, None, 0)]))

    async def healthy(self) -> bool:
        try:
            await self._submit(self._renewal())
        except StoreUnavailable:
            return False
        return True

    async def close(self) -> None:
        if self._closed:
            return
        self._holdings.drop_all()
        with suppress(StoreUnavailable):
            await self._submit(("get", []))
        if self._holdings.owing:
            log.error("The store is away at exit: the last requests' spending is not counted.")
        self._closed = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        _fail(self._answers, "it is closed")
        await self._disconnect()

    def _submit(self, operation: Operation) -> asyncio.Future[Any]:
        if self._closed:
            raise StoreUnavailable("it is closed")
        if not self._operations:
            self._work.set()
        answer = self._loop.create_future()
        self._operations.append(operation)
        self._answers.append(answer)
        return answer

    def _renewal(self) -> Operation:
        return ("put", (), [(self._owner, b"")], OWNER_LEASE)

    async def _run(self) -> None:
        while True:
            await self._work.wait()
            self._work.clear()
            operations, answers, reserving = self._operations, self._answers, self._reserving
            self._operations, self._answers, self._reserving = [], [], []
            try:
                await self._run_batch(operations, answers, reserving)
            except asyncio.CancelledError:
                _fail(answers, "it is closed")
                raise
            except Exception as error:
                cause = error.cause if isinstance(error, StoreUnavailable) else repr(error)
                if not self._failing:
                    log.error("The state store is unavailable, so requests are refused: %s", cause)
                self._failing, self._renewed = True, -OWNER_LEASE
                for place, _ in reserving:  # it may have been made, and only the answer lost
                    self._holdings.restate(operations[place][2])
                _fail(answers, cause)

    async def _run_batch(
        self,
        operations: list[Operation],
        answers: list[asyncio.Future[Any]],
        reserving: list[tuple[int, str]],
    ) -> None:
        holdings, now = self._holdings, time.monotonic()
        renewing = (reserving or holdings.holding) and now - self._renewed > OWNER_LEASE / 5
        if renewing:
            operations.append(self._renewal())
            if now - self._renewed > OWNER_LEASE / 2:  # others may have taken us for dead
                holdings.restate_all()
        rounds = holdings.rounds()
        if not (rounds or operations):
            return
        results = await self._execute(rounds, operations)
        holdings.confirm()
        if renewing:
            self._renewed = now
        if self._failing:
            self._failing = False
            log.warning("The state store is available again.")
        for place, id in reserving:
            if results[place][0]:
                _, _, targets, amount = operations[place]
                holdings.hold(id, targets, amount)
                if answers[place].done():
                    holdings.drop(id)
                    self._work.set()
        for answer, result in zip(answers, results, strict=False):
            if not answer.done():
                answer.set_result(result)

    async def _keep_up(self) -> None:
        while True:
            await asyncio.sleep(_UPKEEP_INTERVAL)
            self._work.set()  # renews the lease, and sends again what was not confirmed
            try:
                await self._upkeep()
            except StoreUnavailable as error:
                log.debug("The store's upkeep failed: %s", error.cause)


def _fail(answers: list[asyncio.Future[Any]], cause: str) -> None:
    for answer in answers:
        if not answer.done():
            answer.set_exception(StoreUnavailable(cause))
