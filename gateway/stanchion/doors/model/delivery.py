"""The end of a turn: review, wait for people, edit the reply, remember it, send it."""

from urllib.parse import quote

from stanchion.actions.action import Action
from stanchion.core import jsonio
from stanchion.core.errors import Refusal
from stanchion.dialects.view import Dialect, Reply
from stanchion.doors.model import people
from stanchion.doors.model.calls import Calls, Verdict
from stanchion.doors.model.continuity import Continuity
from stanchion.doors.model.dispatch import Dispatch
from stanchion.doors.model.parked import Parked, Parking
from stanchion.doors.model.reviewing import review, rule_on, said
from stanchion.doors.model.visit import Visit
from stanchion.pipeline.review.statuses import unfinished_writes
from stanchion.pipeline.review.whole import Ask
from stanchion.policy.facts import Decision

_APPROVED = "approved"


class Delivery:
    def __init__(
        self,
        visit: Visit,
        dialect: Dialect,
        dispatch: Dispatch,
        continuity: Continuity,
        parking: Parking,
    ) -> None:
        self._visit = visit
        self._exchange = visit.exchange
        self._dialect = dialect
        self._dispatch = dispatch
        self._continuity = continuity
        self._parking = parking
        self._calls = Calls(visit)
        self._parked: Parked | None = None

    async def deliver(self, reply: Reply, verdicts: list[Verdict], ask: Ask) -> None:
        model = self._dispatch.route.name
        findings = await review(self._visit, reply, ask)
        decision = await rule_on(self._visit, findings)
        held = decision.verdict == "hold" or any(v.fate == "pending" for v in verdicts)
        if held and not self._exchange.observing:
            self._parked = Parked(
                self._visit.session.id,
                model,
                jsonio.decode(jsonio.encode(reply.body)),
                reply.upstream_id,
                [reply.items(choice) for choice in range(reply.choices)],
                self._continuity.hidden,
                findings,
            )
        await self._finish(reply, model, verdicts, decision)

    async def deliver_again(self, parked: Parked) -> None:
        self._parked, self._continuity.hidden = parked, parked.hidden
        self._dispatch.live = False
        self._exchange.record.model = self._exchange.revision.scanner.blanked(parked.model)
        reply = self._dialect.reply(jsonio.decode(jsonio.encode(parked.body)))
        reply.upstream_id = parked.upstream_id
        verdicts = await self._calls.judge(reply)
        for verdict in verdicts:
            verdict.proposal.record.counted = True
            if verdict.proposal.key in parked.delivered:
                verdict.fate, verdict.why = "refused", "It went out with the first reply already."
        await self._finish(
            reply, parked.model, verdicts, await rule_on(self._visit, parked.findings)
        )

    async def say(self, text: str) -> None:
        """Answer in the model's place."""
        visit = self._visit
        reply = self._dialect.text_reply(visit.requested_model, text)
        # The provider has no such response: to continue it is to continue the one before.
        stored = visit.session.memory.stored
        reply.upstream_id = next(
            (stored[id][1] for id in visit.request.continues if id in stored), ""
        )
        await self._continuity.save(reply, "", [])
        self._dispatch.live = False
        await self._send(reply)

    async def park_request(self, action: Action) -> None:
        self._keep_alive()
        session = self._visit.session
        await self._exchange.save(session, {})
        await self._parking.park(Parked(session.id, "", None, "", [], [], [], review=action.id))

    async def unpark(self) -> None:
        await self._parking.clear()

    async def _finish(
        self, reply: Reply, model: str, verdicts: list[Verdict], decision: Decision
    ) -> None:
        parked = self._parked
        if parked and not await self._wait_for_people(reply, verdicts, decision, parked):
            return
        if verdicts and not self._exchange.observing:
            await self._calls.release(verdicts)
            self._restore_arguments(verdicts)
        if not self._exchange.observing:
            await self._add_notices(reply, verdicts)
        if verdicts:
            self._continuity.keep_steps(verdicts)
        await self._continuity.save(reply, model, verdicts)
        if parked and any(verdict.fate == "pending" for verdict in verdicts):
            parked.delivered += [v.proposal.key for v in verdicts if v.fate == "released"]
            await self._parking.park(parked)
        elif parked:
            await self.unpark()
        await self._send(reply)

    async def _wait_for_people(
        self, reply: Reply, verdicts: list[Verdict], decision: Decision, parked: Parked
    ) -> bool:
        """False if the whole reply is still held, and the client has been told so."""
        visit, actions = self._visit, self._exchange.gateway.actions
        self._keep_alive()
        for choice in range(reply.choices):
            self._continuity.remember_words(reply.turn(choice))
        await self._exchange.save(visit.session, {})
        if decision.verdict == "hold" and parked.review != _APPROVED:
            known = await actions.get(parked.review) if parked.review else None
            action = known or await people.queue(visit, "reply", "\n\n".join(said(reply)), decision)
            parked.review = action.id
            await self._parking.park(parked)
            action = await people.decision_on(visit, action)
            if action.status == "pending" and not (self._dispatch.live and visit.outlet.started):
                await self.say(visit.voice.say("escalated", hold=action.id))
                return False
            if action.status != "released":
                if action.status != "pending":
                    await self.unpark()
                raise Refusal(
                    f"The reply was held for a person as {action.id}, and is not approved."
                )
            parked.review = _APPROVED
        fresh = [v for v in verdicts if v.proposal.key not in parked.delivered]
        await self._calls.hold(fresh, parked.holds)
        parked.holds = {v.proposal.key: v.action.id for v in verdicts if v.action}
        if parked.holds:
            await self._parking.park(parked)
            await self._calls.await_decisions(verdicts)
        return True

    def _keep_alive(self) -> None:
        outlet = self._visit.outlet
        if self._visit.request.stream and outlet.stream is None:
            outlet.stream = self._dispatch.new_stream()

    def _restore_arguments(self, verdicts: list[Verdict]) -> None:
        for verdict in verdicts:
            if verdict.fate == "released":
                call, written = verdict.call, verdict.call.text
                if verdict.proposal.arguments != call.arguments:
                    call.set_arguments(verdict.proposal.arguments)
                self._continuity.remember_written(call.text, written)

    async def _add_notices(self, reply: Reply, verdicts: list[Verdict]) -> None:
        visit, continuity, parked = self._visit, self._continuity, self._parked
        structured = visit.request.output_schema is not None
        statuses = []
        if not any(verdict.fate == "released" for verdict in verdicts):
            told = () if structured else [verdict.proposal.key for verdict in verdicts]
            statuses = await unfinished_writes(self._exchange, visit.transcript, told)
        if structured:
            statuses += [(v.proposal.record.tool, v.fate) for v in verdicts if v.fate != "released"]
            fields = dict.fromkeys(
                f"{quote(jsonio.utf8(tool))}={status}" for tool, status in statuses
            )
            if fields:
                visit.outlet.headers.append((b"x-stanchion-status", ", ".join(fields).encode()))
        if not (statuses or verdicts or continuity.hidden):
            return
        for choice in range(reply.choices):
            gone = [v for v in verdicts if v.fate != "released" and v.call.choice == choice]
            delivered = parked.delivered if parked else ()
            lines = [self._notice(v) for v in gone if v.proposal.key not in delivered]
            if not structured:
                lines += [visit.voice.status(tool, status) for tool, status in statuses]
            elif any(text.value.strip() for text in reply.turn(choice).texts):
                lines = []
            for verdict in gone:
                reply.withhold(verdict.call)
            if lines:
                reply.add_text("\n".join(dict.fromkeys(lines)), choice)
            if lines or gone or continuity.hidden:
                items = parked.items[choice] if parked else reply.items(choice)
                continuity.splice(reply, choice, items, gone)

    def _notice(self, verdict: Verdict) -> str:
        visit, tool = self._visit, verdict.proposal.record.tool
        reasons = visit.filters.restorer.fill_contacts(verdict.why)
        if verdict.action and verdict.fate == "pending":
            return visit.voice.say("held", tool=tool, hold=verdict.action.id, reasons=reasons)
        return visit.voice.say("refused", tool=tool, reasons=reasons)

    async def _send(self, reply: Reply) -> None:
        visit, dispatch, record = self._visit, self._dispatch, self._exchange.record
        record.response_id, record.finish_reasons = reply.id[:200], tuple(reply.finish_reasons)
        if dispatch.live and dispatch.stream:
            await visit.outlet.end(dispatch.stream.close())
        elif visit.request.stream:
            await visit.outlet.end(self._dialect.replay(visit.outgoing, reply))
        else:
            await visit.outlet.whole(200, jsonio.encode(reply.body))
