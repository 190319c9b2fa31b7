"""Accounts and rates, as a transaction works on them."""

from collections.abc import Callable

import msgspec

from stanchion.state.batching import RATE_SLICES
from stanchion.state.holdings import NOTHING, Quantity, plus
from stanchion.state.store import Amount, Balance

_encode = msgspec.msgpack.Encoder().encode
_decode_account = msgspec.msgpack.Decoder(tuple[Amount, Amount, dict[str, Amount]]).decode
_decode_rate = msgspec.msgpack.Decoder(list[list[float]]).decode
_new = tuple.__new__  # a third of the cost of calling a named tuple's class
_ZERO = Amount()
_UNTOUCHED = Balance()


class Ledger:
    """One account. `mine` is this process's part of what is reserved."""

    __slots__ = ("granted", "mine", "others", "ttl", "used")

    def __init__(self, stored: bytes | None, owner: str, alive: Callable[[str], bool]) -> None:
        self.ttl: float | None = None  # set once it has changed
        self.used = self.granted = _ZERO
        self.mine: Quantity = NOTHING
        self.others: dict[str, Quantity] = {}
        if stored:
            self.used, self.granted, reserved = _decode_account(stored)
            self.mine = reserved.pop(owner, NOTHING)
            if reserved:
                self.others = {other: part for other, part in reserved.items() if alive(other)}

    def balance(self) -> Balance:
        reserved = self.mine
        if reserved is NOTHING and self.used is self.granted and not self.others:
            return _UNTOUCHED
        for part in self.others.values():
            reserved = plus(reserved, part)
        return _new(Balance, (self.used, _new(Amount, reserved), self.granted))

    def spend(self, used: Quantity) -> None:
        self.used = _new(Amount, plus(self.used, used))

    def encode(self, owner: str) -> bytes:
        reserved = self.others if self.mine == NOTHING else {**self.others, owner: self.mine}
        return _encode((self.used, self.granted, reserved))


def fits(balance: Balance, caps: Quantity, amount: Quantity) -> bool:
    used, reserved, granted = balance
    for i in (0, 1, 2, 3):
        if caps[i] >= 0 and used[i] + reserved[i] + amount[i] > caps[i] + granted[i]:
            return False
    return True


class Rate:
    """A sliding window. Each slice counts until its last request has left the window."""

    __slots__ = ("_slices", "_total", "window")

    def __init__(self, stored: bytes | None, now: float, window: float) -> None:
        self.window = window
        slices = _decode_rate(stored) if stored else []  # first time, last time, requests
        self._slices = [part for part in slices if part[1] > now - window]
        self._total = sum([part[2] for part in self._slices])

    def hit(self, now: float, limit: int) -> float:
        slices = self._slices
        if self._total >= limit:
            left = self._total
            for _, last, requests in slices:
                left -= requests
                if left < limit:
                    return last + self.window - now
            return self.window
        if slices and now - slices[-1][0] < self.window / RATE_SLICES:
            slices[-1][1] = now
            slices[-1][2] += 1
        else:
            slices.append([now, now, 1])
        self._total += 1
        return 0

    def encode(self) -> bytes:
        return _encode(self._slices)
