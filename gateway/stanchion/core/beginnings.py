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
        self._capacity = self._room = capacity
        self._sorted: list[Key] = []
        self._entries: dict[Key, tuple[_T, int]] = {}  # with their weights
        # Each key is in one of these, with the time of its last use, the oldest first.
        self._untried: OrderedDict[Key, float] = OrderedDict()
        self._found: OrderedDict[Key, float] = OrderedDict()

    def find(self, owner: str, body: bytes) -> tuple[Key, _T] | None:
        at = bisect_right(self._sorted, (owner, body))
        for key in reversed(self._sorted[max(0, at - _NEIGHBOURS) : at]):
            if key[0] == owner and body.startswith(key[1]):
                self._untried.pop(key, None)
                self._found[key] = time.monotonic()
                self._found.move_to_end(key)
                return key, self._entries[key][0]
        return None

    def make_room(self, weight: int, replacing: Key | None) -> bool:
        if weight > self._capacity:
            return False
        if replacing and (replaced := self._entries.get(replacing)):
            weight -= replaced[1]
        while self._room < weight:
            oldest, used = next(iter(self._found.items()), (None, 0.0))
            if oldest and oldest != replacing and used < time.monotonic() - _IN_USE:
                self._remove(oldest)
            elif self._untried:
                self._remove(next(iter(self._untried)))
            else:
                return False
        return True

    def put(self, key: Key, value: _T, weight: int, replacing: Key | None) -> None:
        """After `make_room`. An entry that takes the place of one that was found is in use."""
        if replacing:
            self._remove(replacing)
        self._remove(key)
        self._sorted.insert(bisect_left(self._sorted, key), key)
        self._entries[key] = value, weight
        (self._found if replacing else self._untried)[key] = time.monotonic()
        self._room -= weight

    def _remove(self, key: Key) -> None:
        if entry := self._entries.pop(key, None):
            del self._sorted[bisect_left(self._sorted, key)]
            del (self._found if key in self._found else self._untried)[key]
            self._room += entry[1]
