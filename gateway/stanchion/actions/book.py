"""What the doors and the approvers do with actions."""

import time
from contextlib import suppress
from typing import Literal

from msgspec.structs import replace

from stanchion.actions import transitions
from stanchion.actions.action import Action, Kind, Signature, Status
from stanchion.actions.machine import Machine
from stanchion.actions.standing import SessionState, Standing
from stanchion.actions.transitions import Step, step
from stanchion.core.errors import Conflict, NotFound
from stanchion.core.ids import new_id
from stanchion.core.jsonio import JsonObject
from stanchion.record.record import Record

_LAPSES_FROM: dict[Status, tuple[Status, ...]] = {
    "expired": ("pending", "approved"),
    "unknown": ("running",),
}


class Actions(Machine):
    async def hold(self, action: Action) -> Action:
        """The open action for the very same call if there is one, else this one, stored."""
        binding = self._binding(
            action.kind, action.agent, action.user, action.session, action.tool, action.arguments
        )
        async with self.locks.held(binding):
            id = await self.shelf.bound(binding)
            earlier = await self.get(id) if id else None
            if earlier and earlier.status in ("pending", "approved"):
                return earlier
            return await self.create(action, {binding: id})

    async def find(
        self,
        kind: Kind,
        agent: str,
        user: str | None,
        session: str,
        tool: str,
        arguments: JsonObject,
    ) -> Action | None:
        return await self.bound(self._binding(kind, agent, user, session, tool, arguments))

    async def listed(self, status: Status, *, limit: int = 200, offset: int = 0) -> list[Action]:
        await self._catch_up(status)
        now = time.time()
        actions = await self.shelf.listed(status, limit, offset)
        return [action for action in actions if not transitions.overdue(action, now)]

    async def count(self, status: Status) -> int:
        await self._catch_up(status)
        return await self.shelf.count(status)

    async def approve(self, id: str, approver: str, note: str = "") -> Action:
        return await self.move(
            id,
            lambda action, now: transitions.sign(action, Signature(approver, now, note)),
            approver,
        )

    async def deny(self, id: str, approver: str, note: str = "") -> Action:
        return await self.move(
            id,
            lambda action, now: step(action, "denied", now, denial=Signature(approver, now, note)),
            approver,
        )

    async def resolve(
        self, id: str, approver: str, outcome: Literal["done", "not_done"], note: str = ""
    ) -> Action:
        def decide(action: Action, now: float) -> Step:
            signature = Signature(approver, now, note)
            return transitions.resolve(action, signature, done=outcome == "done")

        return await self.move(id, decide, approver)

    async def release(self, id: str, handover: str = "") -> Action | None:
        """Hand an approved call to the agent. Only one caller ever gets it."""
        try:
            return await self.move(
                id, lambda action, now: step(action, "released", now, handover=handover)
            )
        except (Conflict, NotFound):
            return None

    async def revoke(self, id: str, reason: str) -> None:
        def decide(action: Action, now: float) -> Step:
            return step(action, "revoked", now, denial=Signature("policy", now, reason))

        with suppress(Conflict, NotFound):
            await self.move(id, decide)

    async def report(self, id: str, ok: bool) -> None:
        """Take the agent's word for how a call ended, if the agent ran it."""

        def decide(action: Action, now: float) -> Step | None:
            if action.status != "released" or action.run:
                return None
            return step(action, "done" if ok else "failed", now)

        with suppress(Conflict, NotFound):
            await self.move(id, decide)

    async def claim(self, id: str, approver: str) -> Action:
        def decide(action: Action, now: float) -> Step:
            transitions.check_claim(action, approver)
            return step(action, "claimed", now, claimed_by=approver)

        return await self.move(id, decide, approver)

    async def answer(self, id: str, approver: str, text: str) -> Action:
        return await self.move(
            id,
            lambda action, now: transitions.answer(action, Signature(approver, now), text),
            approver,
        )

    async def close(self, id: str, approver: str, note: str = "") -> Action:
        def decide(action: Action, now: float) -> Step:
            transitions.check_claim(action, approver)
            return step(action, "closed", now, denial=Signature(approver, now, note))

        return await self.move(id, decide, approver)

    async def allow_tool(
        self, agent: str, session: str, tool: str, seconds: float, approver: str
    ) -> None:
        now = time.time()
        await self._recorder.write_durably(
            Record(
                id=new_id("evt"),
                time=now,
                kind="admin",
                event="allow_tool",
                agent=agent,
                session=session,
                tool=tool,
                actor=approver,
                note=f"for {seconds:g} s",
            )
        )
        await self.shelf.update_session(
            agent, session, lambda old: replace(old, grants={**old.grants, tool: now + seconds})
        )

    async def standing(self, agent: str, session: str, tool: str) -> Standing:
        state, _ = await self.shelf.session(agent, session)
        return state.standing(tool, time.time())

    async def note_read(self, agent: str, session: str, *, ok: bool) -> None:
        await self.shelf.update_session(agent, session, lambda old: old.after_read(ok=ok))

    async def reset_session(self, agent: str, session: str) -> None:
        """Forget grants, failures and suspensions. Unknown outcomes stay in the queue."""
        await self.shelf.update_session(
            agent, session, lambda old: SessionState(running=old.running)
        )

    async def _catch_up(self, status: Status) -> None:
        """What is overdue has left its old list, and must not wait for the sweep to join this."""
        with suppress(Conflict, NotFound):
            for earlier in _LAPSES_FROM.get(status, ()):
                await self._sweep(earlier)

    def _binding(self, *parts: object) -> str:
        return self.shelf.key("binding", *parts)
