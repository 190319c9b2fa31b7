"""Where each chain begins and ends, kept in the store.

A chain alone cannot show that its end, or the whole of it, is gone.
"""

from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec import Struct

from stanchion.state.errors import Unreadable
from stanchion.state.files import random_once
from stanchion.state.keys import Keys
from stanchion.state.store import Change, Store

REPLICA_FILE = "replica"
_INDEX = "audit-chains"
_PREFIX = "audit-chain:"


def replica_id(state: Path) -> str:
    """Names a state directory, which the workers of one replica share."""
    return random_once(state / REPLICA_FILE, 8)


async def anchored_chains(store: Store) -> dict[str, bytes]:
    rows = await store.listed(_INDEX, limit=await store.count(_INDEX) + 100)
    return {key.removeprefix(_PREFIX): sealed for key, sealed in rows}


class Anchor(Struct, frozen=True):
    replica: str
    time: float
    first: int = 1  # earlier records have passed their retention period
    last: int = 0
    mac: str = ""


class Anchors:
    def __init__(self, store: Store, keys: Keys) -> None:
        self._store = store
        self._keys = keys

    async def all(self) -> dict[str, Anchor | None]:
        """By chain. None stands for an anchor that has been tampered with."""
        chains = await anchored_chains(self._store)
        return {chain: self._open(_PREFIX + chain, sealed) for chain, sealed in chains.items()}

    async def update(
        self, chain: str, change: Callable[[Anchor | None], Anchor | None], *, durable: bool = False
    ) -> None:
        key = _PREFIX + chain
        while True:
            [stored] = await self._store.get([key])
            anchor = change(self._open(key, stored) if stored else None)
            sealed = self._keys.seal(msgspec.json.encode(anchor), key) if anchor else None
            if await self._store.swap([Change(key, stored, sealed, index=_INDEX)], durable=durable):
                return

    def _open(self, key: str, sealed: bytes) -> Anchor | None:
        try:
            return msgspec.json.decode(self._keys.unseal(sealed, key), type=Anchor)
        except Unreadable:
            return None
