"""One request for a write: the ledger, the hold, the single run, and the truth about it."""

import time
from contextlib import suppress

from msgspec.structs import replace

from stanchion.actions.action import Action, Run
from stanchion.actions.book import Actions
from stanchion.actions.ledger import Entry, Ledger, Write
from stanchion.actions.standing import SessionState
from stanchion.core.errors import Refusal, Unavailable
from stanchion.doors.tool import answer
from stanchion.doors.tool.answer import Answer
from stanchion.doors.tool.execution import Executor
from stanchion.doors.tool.tool import Reply, Tool
from stanchion.pipeline.tool_guard import ToolCall, ToolGuard
from stanchion.policy.facts import Decision
from stanchion.record.record import CallRecord

_CRITICAL_APPROVALS = 2
_ORPHAN_DELAY = 10.0


class Writing:
    def __init__(
        self,
        actions: Actions,
        ledger: Ledger,
        executor: Executor,
        guard: ToolGuard,
        call: ToolCall,
    ) -> None:
        self.abandoned = False  # the caller has left
        self._actions = actions
        self._ledger = ledger
        self._executor = executor
        self._guard = guard
        self._exchange = guard.exchange
        self._holds = guard.exchange.revision.config.holds
        self._call = call

    async def request(self, tool: Tool, key: str, decision: Decision | None = None) -> Answer:
        """Answer a caller. `decision` is given where policy has been asked already."""
        write = self._write(key)
        run = Run(server=tool.server, client=tool.client, scope=write.scope, idempotency_key=key)
        async with self._ledger.consult(write, self._holds.expire) as entry:
            repeated = entry.action if entry.action and entry.action.status != "released" else None
            admitted = repeated or await self._admit(entry, run, decision)
        if isinstance(admitted, Answer):
            return admitted
        if repeated is None and admitted.status == "running":
            return await self._run_and_tell(tool, admitted)
        if repeated and decision is None:
            self._note_repeat(repeated)
        return await self._follow(tool, admitted)

    async def recall(self, key: str) -> Answer | None:
        """The ledger's answer alone."""
        async with self._ledger.consult(self._write(key), self._holds.expire) as entry:
            if entry.action is None or entry.action.status == "released":
                return None
        self._note_repeat(entry.action)
        return await self._follow(None, entry.action)

    async def resume(self, tool: Tool, action: Action) -> None:
        if started := await self._start_approved(action):
            await self._run(tool, started)

    def _write(self, key: str) -> Write:
        call, exchange = self._call, self._exchange
        # An MCP session is no scope: a client that reconnects must find its earlier calls.
        in_session = call.proposed or exchange.stated_session()
        return Write(
            agent=exchange.agent_name,
            user=exchange.user.id if exchange.user else None,
            scope=call.session if in_session else "",
            tool=call.name,
            arguments=call.arguments,
            caller_key=key,
            key_arguments=call.rule.idempotency_key,
        )

    async def _admit(self, entry: Entry, run: Run, decision: Decision | None) -> Action | Answer:
        """Judge a write that repeats nothing, and store it as pending or running."""
        call, timeout = self._call, self._call.rule.timeout
        async with self._ledger.turn(self._exchange.agent_name, call.session) as session:
            if self.abandoned:
                return answer.denied(call.name, ("the caller left before its turn came",))
            decision = decision or await self._guard.judge(call)
            needed = self._approvals_needed(decision)
            if needed is None:
                return answer.refused(call)
            # What people approved at the model door, or before the tool asked for input, stands.
            released = entry.action or await self._released()
            if (
                released
                and len(released.approvals) >= needed
                and not self._is_suspended(released, session)
                and (started := await self._executor.start(released, run, timeout, entry.bindings))
            ):
                call.record.counted = True
                return started
            action = self._guard.action(call, decision)
            if needed == 0:
                action = replace(action, approvals_needed=0)
                return await self._executor.begin(action, run, timeout, entry.bindings)
            action = replace(action, approvals_needed=needed, run=run)
            return await self._actions.create(action, entry.bindings)

    async def _released(self) -> Action | None:
        id = self._call.proposed_action
        action = await self._actions.get(id) if id else None
        if action is None or action.status != "released" or action.run:
            return None
        return action if time.time() < action.expires else None

    def _is_suspended(self, action: Action, session: SessionState) -> bool:
        return session.suspends(action) and not self._exchange.observing

    def _approvals_needed(self, decision: Decision) -> int | None:
        """None if no approval can make the call run."""
        if self._exchange.observing:
            return _CRITICAL_APPROVALS if self._call.rule.risk == "critical" else 0
        return {"allow": 0, "hold": decision.approvals, "deny": None}[decision.verdict]

    async def _follow(self, tool: Tool | None, action: Action) -> Answer:
        """Wait a while for a person, run what is approved, and wait for what is running."""
        started = None
        # An outage or a pause ends the wait and not the action, so `denied` would be untrue.
        with suppress(Refusal):
            if action.status == "pending":
                with self._exchange.phase("approval", self._call.record.tool):
                    action = await self._actions.wait(action.id, self._holds.tool_wait)
            if action.status == "approved" and tool and not self.abandoned:
                await self._exchange.check()
                # After a reload it falls to the background worker, which asks the new policy.
                current = self._exchange.revision is self._exchange.gateway.current
                if not (current and (started := await self._start_approved(action))):
                    patience = 0 if current else self._holds.tool_wait
                    action = await self._actions.wait(action.id, patience, "approved")
            if action.status == "running":
                with self._exchange.phase("tool", self._call.record.tool):
                    patience = self._call.rule.timeout + _ORPHAN_DELAY
                    action = await self._actions.wait(action.id, patience, "running")
        if tool and started:
            return await self._run_and_tell(tool, started)
        return await self._tell(action)

    async def _start_approved(self, action: Action) -> Action | None:
        """Ask policy again, and start. None if the call may not start, or has been started."""
        async with self._ledger.turn(action.agent, action.session) as session:
            action = await self._actions.wait(action.id, 0)
            if action.status != "approved" or action.run is None:
                return None
            if self._is_suspended(action, session):
                return None
            needed = self._approvals_needed(await self._guard.judge(self._call, again=True))
            if needed is None:
                await self._actions.revoke(action.id, "; ".join(self._call.record.reasons))
            elif needed > len(action.approvals):
                await self._actions.revoke(action.id, f"it now needs {needed} approvers")
            else:
                return await self._executor.start(action, action.run, self._call.rule.timeout, {})
            return None

    async def _run(self, tool: Tool, action: Action) -> tuple[Action, Reply]:
        call, exchange = self._call, self._exchange
        with exchange.phase("tool", call.record.tool) as phase:
            action, reply = await self._executor.execute(
                action, tool, call.rule.timeout, self._holds.expire,
                exchange.traceparent(phase),
            )  # fmt: skip
        self._note_status(action)
        if reply.status != "interrupted":
            with suppress(Unavailable):  # The caller must hear that the write has run.
                await self._guard.conclude(call, reply.status, tool.data(reply.value))
        return action, reply

    async def _run_and_tell(self, tool: Tool, action: Action) -> Answer:
        return await self._tell(*await self._run(tool, action), tool)

    async def _tell(
        self, action: Action, fresh: Reply | None = None, tool: Tool | None = None
    ) -> Answer:
        self._note_status(action)
        if fresh is None and action.status in ("pending", "approved", "released"):
            return answer.pending(action)
        if action.status in ("denied", "expired"):
            reasons = await self._guard.screen(None, [answer.why_not(action)])
            told = answer.denied(action.tool, tuple(reasons), action.id)
        else:
            told = await self._outcome(action, fresh or answer.stored_reply(action), tool)
            told.replayed, told.action = fresh is None, action.id
            told.from_mcp = bool(action.run and action.run.server)
        if not self.abandoned:
            with suppress(Unavailable):  # Then the outcome is only kept for longer.
                await self._ledger.note_told(action)
        return told

    async def _outcome(self, action: Action, reply: Reply, tool: Tool | None) -> Answer:
        try:
            told = await answer.screened(self._guard, self._call, tool, reply)
        except Refusal as refusal:
            if reply.status == "interrupted":
                raise
            # The write has run, whatever became of its result. `denied` would be untrue.
            told = answer.of_reply(action.tool, replace(reply, protocol_error=False), None)
            ran = told.message or f"{action.tool} succeeded."
            told.message = f"{ran} Its result is withheld: {refusal.message}"
            if refusal.retryable:
                told.message += " Repeat the same call to get it; it will not run twice."
        if action.resolution and action.status == "done":
            told.message = f"A check found that {action.tool} took effect. Its result was lost."
        return told

    def _note_repeat(self, action: Action) -> None:
        """Policy is not asked about a repeat, and the call has been counted."""
        self._exchange.record.calls.append(
            CallRecord(
                self._call.record.tool,
                "hold" if action.status == "pending" else "allow",
                rules=("ledger",),
                risk=action.risk,
                known=self._call.record.known,
                counted=True,
            )
        )

    def _note_status(self, action: Action) -> None:
        for record in self._exchange.record.calls:
            record.action, record.status = action.id, action.status
