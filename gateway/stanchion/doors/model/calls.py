"""The tool calls in a reply: judged, held, waited for, and released or withheld."""

import asyncio
from dataclasses import dataclass
from typing import Literal

from stanchion.actions.action import Action
from stanchion.dialects.view import Call, Reply
from stanchion.doors.model.reviewing import CUT_SHORT
from stanchion.doors.model.visit import Visit
from stanchion.pipeline.judge import Judge, Proposal
from stanchion.pipeline.memory import Step
from stanchion.policy.facts import Decision

_USED = "Its approval was used by an identical call."


@dataclass(slots=True)
class Verdict:
    call: Call
    proposal: Proposal
    decision: Decision
    fate: Literal["released", "refused", "pending", "delivered"]  # the last: with an earlier copy
    why: str  # redacted
    action: Action | None = None

    @property
    def may_retry(self) -> bool:
        """A model that is going in circles is not asked again."""
        return self.fate == "refused" and "loop" not in self.proposal.record.rules

    @property
    def is_stopped(self) -> bool:
        return self.fate in ("refused", "pending")

    def step(self, judge: Judge) -> Step:
        assert self.fate != "delivered"
        step = judge.step(self.proposal, self.fate)
        step.result = self.why if self.fate == "refused" else ""
        return step

    def for_model(self) -> str:
        if self.fate == "delivered":
            return (
                "The agent was given this call earlier. Its result is not here. Do not repeat it."
            )
        if self.action and self.fate == "pending":
            return (
                f"This call has not run. It is waiting for a person's approval as {self.action.id}."
            )
        return f"The gateway refused this call, and it has not run. {self.why}"


class Calls:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._exchange = visit.exchange
        self._actions = visit.exchange.gateway.actions

    async def judge(self, reply: Reply) -> list[Verdict]:
        visit, verdicts = self._visit, []
        with self._exchange.phase("behavior"):
            for call in reply.calls:
                tool = visit.intake.tools.shown.get(call.name)
                schema = tool.schema if tool else None
                # Arguments that the output limit cut off can still parse, as an empty object.
                whole = call.arguments or CUT_SHORT.isdisjoint(reply.finish_reasons)
                arguments = call.arguments if whole else None
                proposal = visit.judge.propose(call.id, call.name, arguments, schema)
                proposal.declared = tool is not None and not tool.hosted
                decision = await visit.judge.decide(proposal)
                verdict = Verdict(call, proposal, decision, "released", "")
                if decision.verdict != "allow" and not self._exchange.observing:
                    verdict.fate = "pending" if decision.verdict == "hold" else "refused"
                    verdict.why = " ".join(proposal.record.reasons)
                elif reply.choices == 1:
                    visit.transcript.steps.append(verdict.step(visit.judge))
                verdicts.append(verdict)
        return verdicts

    async def hold(self, verdicts: list[Verdict], earlier: dict[str, str]) -> None:
        """`earlier` names, by call, the holds of a reply that is being delivered again."""
        for verdict in verdicts:
            if verdict.fate == "delivered":
                continue
            proposal = verdict.proposal
            known = earlier.get(proposal.key)
            action = await self._actions.get(known) if known else None
            if action and verdict.fate == "refused":
                await self._actions.revoke(action.id, verdict.why)
            elif action or verdict.fate == "pending":
                new = self._visit.judge.action(proposal, verdict.decision)
                verdict.action = action or await self._hold(new, proposal.key)
                verdict.fate = "pending"
                proposal.record.action = verdict.action.id
                proposal.record.counted = verdict.action.id != new.id

    async def _hold(self, new: Action, call_key: str) -> Action:
        """An approval follows a named user. With no name, only the session tells people apart."""
        exchange, store = self._exchange, self._exchange.gateway.store
        if exchange.user is None:
            return await self._actions.hold(new)
        link = exchange.link("held", call_key)
        [id] = await store.get([link])
        action = await self._actions.get(id.decode()) if id else None
        if action is None or action.status != "approved":
            action = await self._actions.hold(new)
            await store.put({link: action.id.encode()}, 2 * exchange.revision.config.holds.expire)
        return action

    async def await_decisions(self, verdicts: list[Verdict]) -> None:
        held = [(verdict, verdict.action) for verdict in verdicts if verdict.action]
        exchange, patience = self._exchange, self._exchange.revision.config.holds.wait
        with exchange.phase("approval", held[0][0].proposal.record.tool):
            async with self._visit.outlet.attended():
                waits = [self._actions.wait(action.id, patience) for _, action in held]
                for (verdict, _), action in zip(held, await asyncio.gather(*waits), strict=True):
                    verdict.action = action

    async def release(self, verdicts: list[Verdict]) -> None:
        """The last step before the reply leaves, since an approval can be used only once."""
        held = [(verdict, verdict.action) for verdict in verdicts if verdict.action]
        if any(action.status == "approved" for _, action in held):
            self._exchange.refresh()
        await self._exchange.check()
        for verdict, action in held:
            if action.status == "approved":
                await self._release(verdict, action)
            elif action.status != "pending":
                verdict.fate, verdict.why = "refused", self.explain(action)
            verdict.proposal.record.status = (
                "released" if verdict.fate == "released" else action.status
            )

    async def _release(self, verdict: Verdict, action: Action) -> None:
        decision = await self._visit.judge.decide(verdict.proposal, count_repeats=False)
        record = verdict.proposal.record
        verdict.fate = "refused"
        if decision.verdict == "deny":
            verdict.why = " ".join(record.reasons)
            await self._actions.revoke(action.id, verdict.why)
        elif decision.verdict == "hold" and decision.approvals > len(action.approvals):
            verdict.why = f"It now needs {decision.approvals} approvers."
            await self._actions.revoke(action.id, verdict.why)
        elif await self._visit.outlet.release(action.id):
            verdict.fate = "released"
        else:
            verdict.why = _USED

    def explain(self, action: Action) -> str:
        if action.status == "expired":
            return "Nobody approved it in time, so it expired as denied."
        if action.denial is None:
            return _USED
        note = self._visit.conceal(action.denial.note)
        return f"An approver denied it. {note}".strip()
