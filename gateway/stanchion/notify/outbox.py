"""Messages that wait in the shared store until their target has taken them."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from stanchion.core import jsonio
from stanchion.core.jsonio import JsonObject
from stanchion.state.store import Change, Store

GIVE_UP_AFTER = 86400


class Letter(msgspec.Struct, frozen=True):
    id: str  # the same on every attempt, so that a receiver can drop a repeat
    target: str
    event: JsonObject
    posted: float
    due: float
    attempts: int = 0


class Outbox:
    def __init__(self, store: Store) -> None:
        self._store = store

    @staticmethod
    def posting(letters: Sequence[Letter]) -> list[Change]:
        return [_change(None, letter) for letter in letters]

    async def next_due(self, target: str, now: float) -> Letter | None:
        for _, stored in await self._store.listed(_index(target), limit=1):
            letter = msgspec.convert(jsonio.decode(stored), Letter)
            if letter.due <= now:
                return letter
        return None

    async def put_off(self, letter: Letter, due: float, *, attempts: int) -> Letter | None:
        """Also how a letter is claimed: None if another worker came first."""
        later = replace(letter, due=due, attempts=attempts)
        return later if await self._store.swap([_change(letter, later)]) else None

    async def remove(self, letter: Letter) -> None:
        await self._store.swap([Change(_key(letter), jsonio.encode(letter), None)], durable=True)


def _change(old: Letter | None, new: Letter) -> Change:
    return Change(
        _key(new),
        jsonio.encode(old) if old else None,
        jsonio.encode(new),
        2 * GIVE_UP_AFTER,
        _index(new.target),
        new.due,
    )


def _key(letter: Letter) -> str:
    return f"notify:1:letter:{letter.target}:{letter.id}"


def _index(target: str) -> str:
    return f"notify:1:outbox:{target}"
