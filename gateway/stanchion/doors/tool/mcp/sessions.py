"""Handshake-era clients' sessions. They live in the store, so any replica can serve them."""

import asyncio
import secrets
import time

from msgspec import Struct
from msgspec.structs import replace

from stanchion.actions.action import Client
from stanchion.actions.book import Actions
from stanchion.core.jsonio import Json, JsonObject

MAX_SUBSCRIPTIONS = 256
_LIFE = 86400.0
_MESSAGE_LIFE = 60.0
_POLL = 0.03


class Session(Struct, frozen=True):
    id: str
    owner: str  # the agent and end user who opened it
    version: str
    capabilities: JsonObject
    log_level: str = "debug"
    subscriptions: tuple[str, ...] = ()
    saved: float = 0
    ended: bool = False

    @property
    def client(self) -> Client:
        return Client(self.owner + self.id, handshake=True, capabilities=self.capabilities)


class Sessions:
    def __init__(self, actions: Actions) -> None:
        self._store = actions.store
        self._shelf = actions.shelf
        self._locks = actions.locks

    async def open(self, owner: str, version: str, capabilities: JsonObject) -> Session:
        session = Session(secrets.token_hex(16), owner, version, capabilities)
        await self._save(session)
        return session

    async def get(self, id: str, owner: str) -> Session | None:
        session = await self._load(id)
        if session is None or session.ended or session.owner != owner:
            return None
        if time.time() - session.saved > _LIFE / 4:
            await self.change(session)
        return session

    async def change(self, session: Session, **changes: Json) -> None:
        async with self._locks.held(self._key(session.id)):
            await self._save(replace(await self._load(session.id) or session, **changes))

    async def subscribe(self, session: Session, uri: str, *, wanted: bool) -> None:
        async with self._locks.held(self._key(session.id)):
            session = await self._load(session.id) or session
            others = tuple(each for each in session.subscriptions if each != uri)
            await self._save(replace(session, subscriptions=(*others, uri) if wanted else others))

    async def post(self, session: Session, topic: Json, message: JsonObject) -> None:
        """Leave a message for the request that waits for it, on whichever replica that is."""
        key = self._shelf.key("mcp-message", session.id, topic)
        await self._store.put({key: self._shelf.seal(key, message)}, _MESSAGE_LIFE)

    async def posted(self, session: Session, topic: Json) -> JsonObject | None:
        key = self._shelf.key("mcp-message", session.id, topic)
        [sealed] = await self._store.get([key])
        return self._shelf.unseal(key, sealed, JsonObject) if sealed else None

    async def await_post(self, session: Session, topic: Json) -> JsonObject:
        pause = _POLL
        while (message := await self.posted(session, topic)) is None:
            await asyncio.sleep(pause)
            pause = min(0.25, pause * 1.2)
        return message

    async def _load(self, id: str) -> Session | None:
        key = self._key(id)
        [sealed] = await self._store.get([key])
        return self._shelf.unseal(key, sealed, Session) if sealed else None

    async def _save(self, session: Session) -> None:
        key, life = self._key(session.id), _MESSAGE_LIFE if session.ended else _LIFE
        await self._store.put(
            {key: self._shelf.seal(key, replace(session, saved=time.time()))}, life
        )

    def _key(self, id: str) -> str:
        return self._shelf.key("mcp-session", id)
