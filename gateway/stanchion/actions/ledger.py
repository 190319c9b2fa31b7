"""The idempotency ledger: which earlier action, if any, a write at the tool door repeats."""

import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Literal, NamedTuple

from msgspec.structs import replace

from stanchion.actions.action import Action
from stanchion.actions.machine import Machine
from stanchion.actions.standing import SessionState
from stanchion.core import jsonio
from stanchion.core.errors import Refusal
from stanchion.core.jsonio import JsonObject

WINDOW = 600.0

KeyKind = Literal["caller", "business", "content"]


class Write(NamedTuple):
    agent: str
    user: str | None
    scope: str  # the session, or nothing if the call joined none
    tool: str
    arguments: JsonObject
    caller_key: str = ""
    key_arguments: Sequence[str] = ()

    def is_same(self, action: Action) -> bool:
        # Compared as JSON, in which `true` is not `1`.
        return jsonio.canonical([self.user, self.tool, self.arguments]) == jsonio.canonical(
            [action.user, action.tool, action.arguments]
        )


class Entry(NamedTuple):
    action: Action | None  # the one that the write repeats
    bindings: dict[str, str | None]  # the write's keys, and the ids that they point to now


class Ledger:
    def __init__(self, actions: Machine) -> None:
        self._actions = actions
        self._shelf = actions.shelf

    @asynccontextmanager
    async def consult(self, write: Write, patience: float) -> AsyncIterator[Entry]:
        """Look a write up, and keep its duplicates out until the block ends.

        `patience` is how long an outcome that no caller has heard yet is kept for one.
        """
        keys = self._keys(write)
        async with AsyncExitStack() as locks:
            for key in keys:
                await locks.enter_async_context(self._actions.locks.held(key))
            bindings = {key: await self._shelf.bound(key) for key in keys}
            repeated = None
            for key, id in bindings.items():
                earlier = await self._actions.get(id) if id else None
                if earlier and await self._repeats(write, keys[key], earlier, patience):
                    repeated = earlier
                    break
            yield Entry(repeated, bindings)

    @asynccontextmanager
    async def turn(self, agent: str, session: str) -> AsyncIterator[SessionState]:
        """Wait until no write of the session is running, and keep others from starting."""
        async with self._actions.locks.held(self._shelf.key("turn", agent, session)):
            while (state := (await self._shelf.session(agent, session))[0]).running:
                await self._actions.wait(state.running, WINDOW, "running")
            yield state

    async def note_start(self, action: Action, scope: str) -> None:
        key = self._shelf.key("latest-write", action.agent, scope)
        await self._actions.store.put({key: jsonio.encode([action.id, time.time()])}, WINDOW)

    async def note_told(self, action: Action) -> None:
        def tell(latest: Action) -> Action:
            if latest.run is None or latest.status != action.status:
                return latest
            return replace(latest, run=replace(latest.run, told=time.time()))

        if action.run and not action.run.told:
            await self._actions.amend(action.id, tell)

    def _keys(self, write: Write) -> dict[str, KeyKind]:
        """Always in this order, in which their locks are taken."""
        keys: dict[str, KeyKind] = {}
        if write.caller_key:
            keys[self._shelf.key("ledger", write.agent, write.caller_key)] = "caller"
        values = [write.arguments.get(name) for name in write.key_arguments]
        if any(value is not None for value in values):
            keys[self._shelf.key("ledger", write.agent, write.tool, values)] = "business"
        content = (write.agent, write.user, write.scope, write.tool, write.arguments)
        return keys or {self._shelf.key("ledger", *content): "content"}

    async def _repeats(self, write: Write, kind: KeyKind, earlier: Action, patience: float) -> bool:
        run, now = earlier.run, time.time()
        if run is None or (earlier.status == "released" and now > earlier.expires):
            return False
        if earlier.undone_by and kind != "caller":
            return False
        never_ran = earlier.status in ("denied", "expired") or not run.took_effect
        # A rejected application may be sent again, corrected, under the same business key.
        binds_key = not never_ran and (kind == "caller" or earlier.status != "failed")
        if not write.is_same(earlier):
            if binds_key:
                raise Refusal(_reused(kind, write), code="idempotency_conflict")
            return False
        if earlier.status in ("pending", "approved", "released", "running", "unknown"):
            return True
        if binds_key and kind != "content":
            return True
        if earlier.resolution and never_ran:
            return False
        if not run.told:
            return now - earlier.changed < max(patience, WINDOW)
        if never_ran and earlier.status != "denied":
            return False
        return now - run.told < WINDOW and not await self._wrote_since(write, earlier.id, run.told)

    async def _wrote_since(self, write: Write, id: str, since: float) -> bool:
        key = self._shelf.key("latest-write", write.agent, write.scope)
        [latest] = await self._actions.store.get([key])
        if latest is None:
            return False
        latest_id, started = jsonio.decode(latest)
        return bool(latest_id != id and started > since)


def _reused(kind: KeyKind, write: Write) -> str:
    key = "idempotency key" if kind == "caller" else " and ".join(write.key_arguments)
    return f"An earlier call used the same {key} with other arguments."
