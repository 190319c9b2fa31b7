"""A bounded cache whose entries are found by the bytes with which a body begins."""

import time
from bisect import bisect_left, bisect_right
from collections import OrderedDict
from typing import Generic, TypeVar

_T = TypeVar("_T")
Key = tuple[str, bytes]  # whose it is, and the bytes

_NEIGHBOURS = 4  # branches of a conversation sort between it and its continuation
_IN_USE = 60  # seconds


class Beginnings(Generic[_T]):
    """When it is full of entries in use, it takes no more: taking turns would serve nobody."""

    def __init__(self, capacity: int) -> None:
        self._room = capacity
        self._sorted: list[Key] = []
        # With its weight and its last use, the longest unused first.
        self._entries: OrderedDict[Key, tuple[_T, int, float]] = OrderedDict()

    def find(self, owner: str, body: bytes) -> tuple[bytes, _T] | None:
        at = bisect_right(self._sorted, (owner, body))
        for key in reversed(self._sorted[max(0, at - _NEIGHBOURS) : at]):
            if key[0] == owner and body.startswith(key[1]):
                value, weight, _ = self._entries[key]
                self._entries[key] = value, weight, time.monotonic()
                self._entries.move_to_end(key)
                return key[1], value
        return None

    def make_room(self, weight: int, replacing: Key) -> bool:
        if replaced := self._entries.get(replacing):
            weight -= replaced[1]
        unused_since = time.monotonic() - _IN_USE
        while self._room < weight and self._entries:
            oldest, (_, _, used) = next(iter(self._entries.items()))
            if used > unused_since or oldest == replacing:
                break
            self._remove(oldest)
        return self._room >= weight

    def put(self, key: Key, value: _T, weight: int, replacing: Key) -> None:
        """After `make_room`."""
        self._remove(replacing)
        self._remove(key)
        self._sorted.insert(bisect_left(self._sorted, key), key)
        self._entries[key] = value, weight, time.monotonic()
        self._room -= weight

    def _remove(self, key: Key) -> None:
        if entry := self._entries.pop(key, None):
            del self._sorted[bisect_left(self._sorted, key)]
            self._room += entry[1]
