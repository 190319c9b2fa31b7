"""Runs a write whose action is `running`, and stores how it ended."""

import asyncio
import logging
import time
from typing import Any

from msgspec.structs import replace

from stanchion.actions.action import Action, Run
from stanchion.actions.ledger import Ledger
from stanchion.actions.transitions import Event, Step, step
from stanchion.core import jsonio
from stanchion.core.errors import Conflict, Unavailable
from stanchion.doors.tool import dispatch
from stanchion.doors.tool.tool import Reply, Tool
from stanchion.pipeline.gateway import Gateway

log = logging.getLogger(__name__)

_GRACE = 5.0  # after its timeout, a running call is taken for an orphan
_EVENTS: dict[str, Event] = {"ok": "done", "failed": "failed", "interrupted": "interrupted"}


class Executor:
    def __init__(self, gateway: Gateway, ledger: Ledger) -> None:
        self._gateway = gateway
        self._actions = gateway.actions
        self._ledger = ledger

    async def begin(
        self, action: Action, run: Run, timeout: float, bindings: dict[str, str | None]
    ) -> Action:
        """Store a write that needs nobody's approval as running. The caller has the turn."""
        action = replace(action, status="running", run=run, expires=_deadline(timeout))
        await self._ledger.note_start(action, run.scope)
        return await self._actions.create(action, bindings)

    async def start(
        self, action: Action, run: Run, timeout: float, bindings: dict[str, str | None]
    ) -> Action | None:
        """Move an approved or released action to running. None if someone else moved it first."""

        def decide(latest: Action, now: float) -> Step:
            return step(latest, "running", now, run=run, expires=_deadline(timeout))

        try:
            await self._ledger.note_start(action, run.scope)
            return await self._actions.move(action.id, decide, bindings=bindings)
        except Conflict:
            return None

    async def execute(
        self, action: Action, tool: Tool, timeout: float, patience: float, traceparent: str = ""
    ) -> tuple[Action, Reply]:
        run = action.run or Run()
        context = {"idempotency-key": run.idempotency_key or action.id}
        if traceparent:
            context["traceparent"] = traceparent
        # A slow store may have used up some of the time in which the action counts as running.
        left = min(timeout, action.expires - time.time() - 1)
        reply = await dispatch.write(tool, action.arguments, left, context)
        if action.risk == "read" and reply.status == "unknown":
            reply = replace(reply, status="failed")
        elif action.risk != "read" and self._admits_failure(action, tool, reply):
            reply = replace(reply, status="failed", cause="its answer reports an error")
        changes: dict[str, Any] = {
            "result": reply.value,
            "run": replace(
                run,
                took_effect=reply.delivered,
                cause=reply.cause,
                protocol_error=reply.protocol_error,
                told=0,
            ),
        }
        if reply.status == "interrupted":
            changes["expires"] = time.time() + patience

        def decide(latest: Action, now: float) -> Step:
            return step(latest, _EVENTS.get(reply.status, "unknown"), now, **changes)

        while True:
            try:
                return await self._actions.move(action.id, decide), reply
            except Conflict:  # It was taken for an orphan, and may have been resolved since.
                return await self._actions.wait(action.id, 0), reply
            except Unavailable as error:
                if time.time() > action.expires:
                    log.error("The outcome of %s is not stored: %s", action.id, error)
                    return decide(action, time.time())[1], reply
                await asyncio.sleep(0.25)

    def _admits_failure(self, action: Action, tool: Tool, reply: Reply) -> bool:
        """Plain HTTP has no error flag, and many services answer 200 with `{"error": ...}`."""
        profile = self._gateway.current.identities.profiles.get(action.agent)
        if tool.server or reply.status != "ok" or profile is None:
            return False
        text = reply.value if isinstance(reply.value, str) else jsonio.encode_text(reply.value)
        return profile.failures.failed(text, None)


def _deadline(timeout: float) -> float:
    return time.time() + timeout + _GRACE
