"""A bounded cache whose hits cost one dictionary look-up."""

from typing import Generic, TypeVar

_K = TypeVar("_K")
_V = TypeVar("_V")


class Recent(Generic[_K, _V]):
    """Keeps what was used lately, in two generations of at most `capacity / 2` weight each."""

    __slots__ = ("_limit", "_old", "_weight", "_young")

    def __init__(self, capacity: int) -> None:
        self._limit = capacity // 2
        self._weight = 0
        self._young: dict[_K, tuple[_V, int]] = {}
        self._old: dict[_K, tuple[_V, int]] = {}

    def get(self, key: _K) -> _V | None:
        entry = self._young.get(key)
        if entry is None:
            entry = self._old.pop(key, None)
            if entry is None:
                return None
            self.put(key, *entry)
        return entry[0]

    def put(self, key: _K, value: _V, weight: int = 1) -> None:
        replaced = self._young.get(key)
        self._weight += weight - (replaced[1] if replaced else 0)
        self._young[key] = (value, weight)
        if self._weight > self._limit:
            self._old, self._young, self._weight = self._young, {}, 0
