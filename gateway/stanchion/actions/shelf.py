"""Actions and session states in the store: sealed, listed by status, and changed atomically."""

import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import msgspec

from stanchion.actions.action import Action, Status
from stanchion.actions.standing import SessionState
from stanchion.actions.transitions import FINISHED
from stanchion.core import jsonio
from stanchion.state.keys import Keys
from stanchion.state.store import Change, Store

_T = TypeVar("_T")
_FORMAT = 1
_QUEUE = "actions:queue"
_NEVER_STARTED: frozenset[Status] = frozenset({"pending", "approved", "denied", "expired"})
_BY_DEADLINE: frozenset[Status] = frozenset({"pending", "approved", "running"})


class Shelf:
    def __init__(self, store: Store, keys: Keys, retention: float) -> None:
        self._store = store
        self._keys = keys
        self._retention = retention

    def key(self, family: str, *parts: Any) -> str:
        """A store key that gives away nothing of its parts."""
        return f"{family}:{self._keys.digest(jsonio.canonical(parts)).hex()}"

    def seal(self, key: str, value: Any) -> bytes:
        return self._keys.seal(jsonio.encode([_FORMAT, value]), key)

    def unseal(self, key: str, sealed: bytes, shape: type[_T]) -> _T:
        _format, value = jsonio.decode(self._keys.unseal(sealed, key))
        return msgspec.convert(value, shape)

    async def load(self, id: str) -> tuple[Action | None, bytes | None]:
        [sealed] = await self._store.get([f"action:{id}"])
        return (self.unseal(f"action:{id}", sealed, Action) if sealed else None), sealed

    async def bound(self, binding: str) -> str | None:
        """The id of the action that a binding or ledger key points to."""
        [id] = await self._store.get([binding])
        return id.decode() if id else None

    async def listed(self, status: Status, limit: int, offset: int = 0) -> list[Action]:
        """Those with a deadline, the nearest first; others, the latest first."""
        rows = await self._store.listed(
            f"actions:{status}", limit=limit, offset=offset, newest_first=status not in _BY_DEADLINE
        )
        return [self.unseal(key, sealed, Action) for key, sealed in rows]

    async def count(self, status: Status) -> int:
        return await self._store.count(f"actions:{status}")

    async def queued(self, limit: int) -> list[str]:
        return [id.decode() for _, id in await self._store.listed(_QUEUE, limit=limit)]

    async def save(
        self,
        action: Action,
        replaced: bytes | None,
        bindings: Mapping[str, str | None],
        *,
        moved: bool = True,
    ) -> bool:
        """Store an action with all that follows from it, unless another writer came first.

        `bindings` will point to the action; each comes with the id that it points to now.
        """
        key = f"action:{action.id}"
        life = self._retention + max(0, action.expires - time.time())
        changes = [
            Change(
                key,
                replaced,
                self.seal(key, action),
                ttl=life if action.status in FINISHED else None,
                index=f"actions:{action.status}",
                rank=action.expires if action.status in _BY_DEADLINE else action.changed,
            ),
            *(
                Change(binding, id.encode() if id else None, action.id.encode(), life)
                for binding, id in bindings.items()
            ),
        ]
        if action.run is None or not moved:
            return await self._store.swap(changes, durable=moved)
        changes.append(await self._queue_change(action))
        if action.kind != "call" or action.status in _NEVER_STARTED:
            return await self._store.swap(changes, durable=True)
        while True:
            state, sealed = await self.session(action.agent, action.session)
            if action.status == "running" and state.running:
                return False
            change = self._session_change(
                action.agent, action.session, sealed, state.after_write(action)
            )
            if await self._store.swap([*changes, change], durable=True):
                return True
            if await self._store.get([change.key]) == [sealed]:
                return False

    async def session(self, agent: str, session: str) -> tuple[SessionState, bytes | None]:
        key = self.key("standing", agent, session)
        [sealed] = await self._store.get([key])
        return (self.unseal(key, sealed, SessionState) if sealed else SessionState()), sealed

    async def update_session(
        self, agent: str, session: str, change: Callable[[SessionState], SessionState]
    ) -> None:
        while True:
            state, sealed = await self.session(agent, session)
            after = change(state)
            if after == state or await self._store.swap(
                [self._session_change(agent, session, sealed, after)]
            ):
                return

    def _session_change(
        self, agent: str, session: str, replaced: bytes | None, state: SessionState
    ) -> Change:
        key = self.key("standing", agent, session)
        if state == SessionState():
            return Change(key, replaced, None)
        in_doubt = state.running or state.unknown
        return Change(key, replaced, self.seal(key, state), None if in_doubt else self._retention)

    async def _queue_change(self, action: Action) -> Change:
        """The queue lists the approved actions that the gateway itself must carry out."""
        key = f"queued:{action.id}"
        [queued] = await self._store.get([key])
        if action.status != "approved":
            return Change(key, queued, None)
        return Change(key, queued, action.id.encode(), index=_QUEUE, rank=action.changed)
