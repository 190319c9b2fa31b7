"""Carries out transitions: one at a time for each action, each with its audit record."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from stanchion.actions import transitions
from stanchion.actions.action import Action, Status
from stanchion.actions.handovers import Handovers
from stanchion.actions.locks import Locks
from stanchion.actions.shelf import Shelf
from stanchion.actions.transitions import RECORDED_FIRST, Event, Step, overdue
from stanchion.core import jsonio
from stanchion.core.errors import Conflict, NotFound, Unavailable
from stanchion.core.ids import new_id
from stanchion.record.record import Record
from stanchion.record.recorder import Recorder
from stanchion.state.keys import Keys
from stanchion.state.store import Store

log = logging.getLogger(__name__)

_POLL = 0.1  # how soon a change made by another process is noticed
_SWEEP_PAUSE = 0.5
_SWEEP_PAGE = 8


class Machine:
    def __init__(
        self,
        store: Store,
        keys: Keys,
        recorder: Recorder,
        retention: float,
        state: Path | None = None,
    ) -> None:
        """`state` is the state directory, in a process that hands calls to agents."""
        self.handovers = Handovers(state) if state else None
        self.shelf = Shelf(store, keys, retention)
        self.locks = Locks(store)
        self.store = store
        self._keys = keys
        self._recorder = recorder
        self._moved = asyncio.Event()

    async def get(self, id: str) -> Action | None:
        action, _ = await self.shelf.load(id)
        if action and self._due(action, time.time()):
            return await self.move(id, lambda _action, _now: None)
        return action

    async def bound(self, binding: str) -> Action | None:
        id = await self.shelf.bound(binding)
        return await self.get(id) if id else None

    async def wait(
        self,
        id: str,
        timeout: float,
        status: Status = "pending",
    ) -> Action:
        """The action as soon as it has left a status, or when the time is up."""
        deadline = time.monotonic() + timeout
        while True:
            action = await self.get(id)
            if action is None:
                raise _missing(id)
            left = deadline - time.monotonic()
            if action.status != status or left <= 0:
                return action
            with suppress(TimeoutError):
                async with asyncio.timeout(min(left, _POLL)):
                    await self._moved.wait()

    async def create(
        self, action: Action, bindings: Mapping[str, str | None], actor: str = ""
    ) -> Action:
        """Store a new action, pending or running. The caller holds its bindings' locks."""
        action.changed = action.created
        event: Event = "running" if action.status == "running" else "held"
        return await self._commit((event, action), None, bindings, actor)

    async def move(
        self,
        id: str,
        decide: Callable[[Action, float], Step | None],
        actor: str = "",
        bindings: Mapping[str, str | None] | None = None,
    ) -> Action:
        """Apply what time has done to an action, then the step that `decide` chooses."""
        async with self.locks.held(id):
            while True:
                action, sealed = await self.shelf.load(id)
                if action is None:
                    raise _missing(id)
                now = time.time()
                if late := self._due(action, now):
                    await self._commit(late, sealed, {}, "")
                    continue
                step = decide(action, now)
                return await self._commit(step, sealed, bindings or {}, actor) if step else action

    async def amend(self, id: str, change: Callable[[Action], Action]) -> None:
        """Change bookkeeping that is no event and needs no record."""
        async with self.locks.held(id):
            action, sealed = await self.shelf.load(id)
            if action:
                await self.shelf.save(change(action), sealed, {}, moved=False)

    async def run(self) -> None:
        """Expire holds, and notice calls and replies whose gateway has died."""
        while True:
            try:
                for status in ("running", "pending", "approved"):
                    await self._sweep(status)
                for id, file in self.handovers.abandoned().items() if self.handovers else ():
                    await self.get(id)
                    file.unlink(missing_ok=True)
            except (Unavailable, Conflict, NotFound) as error:
                log.debug("Overdue actions wait for the next sweep: %s", error)
            await asyncio.sleep(_SWEEP_PAUSE)

    def _due(self, action: Action, now: float) -> Step | None:
        handed = action.status == "released" and action.run is None
        if handed and self.handovers and self.handovers.failed(action.handover):
            return transitions.step(action, "returned", now, handover="")
        return overdue(action, now)

    async def _sweep(self, status: Status) -> None:
        while late := [
            action
            for action in await self.shelf.listed(status, _SWEEP_PAGE)
            if overdue(action, time.time())
        ]:
            for action in late:
                await self.get(action.id)

    async def _commit(
        self, step: Step, replaced: bytes | None, bindings: Mapping[str, str | None], actor: str
    ) -> Action:
        event, action = step
        record = self._record(event, action, actor)
        recorded = event in RECORDED_FIRST
        if recorded:
            await self._recorder.write_durably(record)
        if not await self.shelf.save(action, replaced, bindings, moved=event != "undone"):
            if recorded:  # Only a lock that lapsed leads here. The log must not mislead.
                self._recorder.write(self._record("void", action, actor))
            raise Conflict(f"{action.id} was changed by someone else.")
        if not recorded:
            self._recorder.write(record)
        if action.undoes and action.status == "done":
            await self._note_undone(action)
        self._moved.set()
        self._moved = asyncio.Event()
        return action

    async def _note_undone(self, undo: Action) -> None:
        def decide(write: Action, now: float) -> Step:
            return transitions.step(write, "undone", now, undone_by=undo.id)

        with suppress(Conflict, NotFound):
            await self.move(undo.undoes, decide, undo.approvals[-1].approver)

    def _record(self, event: str, action: Action, actor: str) -> Record:
        now = time.time()
        return Record(
            id=new_id("evt"),
            time=now,
            kind="action",
            event=event,
            agent=action.agent,
            session=action.session,
            user=self._keys.digest(jsonio.utf8(action.user)).hex() if action.user else "",
            actor=actor,
            action=action.id,
            tool=action.tool.partition("://")[0],  # A resource's URI may hold a detected value.
            note=action.status if event == "resolved" else action.kind,
            reasons=action.redacted_reasons,
            revision=action.revision,
            duration=now - action.created,
            trace_id=action.trace_id,
            parent_span_id=action.span_id,
            sampled=action.sampled,
        )


def _missing(id: str) -> NotFound:
    return NotFound(f"There is no action {id}.")
