"""Loading and saving sessions. A worker reads only the entries that it has not seen."""

import time
from collections.abc import Mapping
from typing import Any

import msgspec

from stanchion.core import jsonio
from stanchion.core.cache import Recent
from stanchion.core.ids import new_id
from stanchion.pipeline.memory import Memory
from stanchion.state.keys import Keys
from stanchion.state.store import Store

EVERYONE = "*"
_CACHED_BYTES = 16 << 20


class Session:
    """One conversation of one agent with one end user."""

    __slots__ = ("agent", "cursor", "id", "memory", "size", "unsaved", "user")

    def __init__(self, agent: str, user: str, id: str) -> None:
        self.agent = agent
        self.user = user
        self.id = id
        self.memory = Memory()
        self.unsaved = Memory(user)
        self.cursor = ""
        self.size = 2000

    def remember(self, field: str, key: str, value: Any) -> None:
        getattr(self.memory, field)[key] = getattr(self.unsaved, field)[key] = value

    def mark(self, name: str, value: Any = True) -> None:
        if self.memory.marks.get(name) != value:
            self.memory.marks[name] = self.unsaved.marks[name] = value

    def marked(self, name: str) -> Any:
        return self.memory.marks.get(name)


class Sessions:
    def __init__(self, store: Store, keys: Keys) -> None:
        self._store = store
        self._keys = keys
        self._loaded: Recent[tuple[str, str, str], Session] = Recent(_CACHED_BYTES)

    def new(self, agent: str, user: str) -> Session:
        session = Session(agent, user, new_id("ses"))
        session.mark("started", time.time())
        return session

    async def open(self, agent: str, user: str, id: str) -> Session:
        key = (agent, user, id)
        session = self._loaded.get(key)
        if session is None:
            session = Session(agent, user, id)
            self._loaded.put(key, session, session.size)
        log, cursor = _log(session), session.cursor
        entries, end = await self._store.read(log, cursor)
        if session.cursor != cursor:
            # Another request has read meanwhile, and its entries must not be applied twice.
            return await self.open(agent, user, id)
        if entries:
            for entry in entries:
                added = msgspec.convert(jsonio.decode(self._keys.unseal(entry, log)), Memory)
                if added.user in (user, EVERYONE):
                    session.memory.absorb(added)
                    session.size += 3 * len(entry)
            session.memory.absorb(session.unsaved)
            session.cursor = end
            self._loaded.put(key, session, session.size)
        if session.marked("started") is None:
            session.mark("started", time.time())
        return session

    @staticmethod
    def inherit(heir: Session, memory: Memory) -> None:
        heir.memory.absorb(memory)
        heir.unsaved.absorb(memory)

    async def save(self, session: Session, ttl: float, links: Mapping[str, bytes]) -> None:
        added, session.unsaved = session.unsaved, Memory(session.user)
        log = _log(session)
        try:
            await self._store.append(log, self._keys.seal(jsonio.encode(added), log), ttl, links)
        except BaseException:
            added.absorb(session.unsaved)
            session.unsaved = added
            raise


def _log(session: Session) -> str:
    return f"session:{session.agent}:{session.id}"
