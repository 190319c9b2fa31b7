"""The one interface to shared state. Every operation is atomic across workers and replicas.

An operation that cannot be completed raises `Unavailable(code="store_unavailable")`. Times are
in seconds, and a `ttl` of None keeps a value for good.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol


class Change(NamedTuple):
    """One part of a compare-and-swap."""

    key: str
    expected: bytes | None  # None: the key must be absent
    value: bytes | None  # None deletes it
    ttl: float | None = None
    # The one list that the key is on from now on. Only `swap` may write a key that is on a list.
    index: str | None = None  # type: ignore[assignment]
    rank: float = 0  # its place on that list


class Amount(NamedTuple):
    """What budgets count. Whole numbers, so that sums are exact."""

    nano_usd: int = 0
    tokens: int = 0
    steps: int = 0
    milliseconds: int = 0


UNCAPPED = -1
NO_CAPS = Amount(UNCAPPED, UNCAPPED, UNCAPPED, UNCAPPED)


class Account(NamedTuple):
    """A session's, a day's or a month's spending."""

    key: str
    caps: Amount
    ttl: float


class Balance(NamedTuple):
    used: Amount = Amount()
    reserved: Amount = Amount()
    granted: Amount = Amount()  # added to the caps


class Reservation(NamedTuple):
    made: bool
    balances: Sequence[Balance]  # of each account, before this reservation


class Store(Protocol):
    async def get(self, keys: Sequence[str]) -> list[bytes | None]: ...

    async def put(self, values: Mapping[str, bytes], ttl: float | None) -> None: ...

    async def swap(self, changes: Sequence[Change], *, durable: bool = False) -> bool:
        """Make every change, or none if any key holds something other than what is expected.

        With `durable`, return only when the changes are on disk.
        """

    async def listed(
        self, index: str, *, limit: int, newest_first: bool = False, offset: int = 0
    ) -> list[tuple[str, bytes]]:
        """The keys on a list with their values, by rank."""

    async def count(self, index: str) -> int: ...

    async def append(self, log: str, entry: bytes, ttl: float, links: Mapping[str, bytes]) -> None:
        """Add an entry to a log and renew the log's life. `links` are `put` in the same step."""

    async def read(self, log: str, after: str = "") -> tuple[list[bytes], str]:
        """A log's entries after a cursor, and the new cursor. Cursors never go back."""

    async def reserve(self, id: str, accounts: Sequence[Account], amount: Amount) -> Reservation:
        """Set `amount` aside in every account, or in none.

        It fails if, for any cap, used + reserved + amount > cap + granted. A reservation lasts
        until it is settled, or for about 15 s after the process that made it has died.
        """

    async def settle(self, id: str | None, accounts: Sequence[Account], used: Amount) -> None:
        """Drop a reservation, if there is one, and add what was really used.

        Never raises: while the store is away it keeps trying, and counts the amount once.
        """

    async def balances(self, keys: Sequence[str]) -> list[Balance]: ...

    async def grant(self, account: Account, extra: Amount) -> None: ...

    async def hit(self, key: str, limit: int, window: float) -> float:
        """Count a request against a rate: 0 if it may pass, else the time until one may."""

    async def lease(self, key: str, owner: str, ttl: float) -> bool:
        """Take or renew a lock that frees itself after `ttl`."""

    async def release(self, key: str, owner: str) -> None: ...

    async def healthy(self) -> bool: ...

    async def close(self) -> None: ...
