"""The end of a turn: review, wait for people, edit the reply, remember it, send it."""

from stanchion.actions.action import Action
from stanchion.core import jsonio
from stanchion.core.errors import Refusal
from stanchion.dialects.view import Dialect, Reply
from stanchion.doors.model import notices, people
from stanchion.doors.model.calls import Calls, Verdict
from stanchion.doors.model.continuity import Continuity
from stanchion.doors.model.dispatch import Dispatch
from stanchion.doors.model.parked import Parked, Parking
from stanchion.doors.model.reviewing import review, rule_on, said
from stanchion.doors.model.visit import Visit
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

    async def deliver(self, reply: Reply, verdicts: list[Verdict], ask: Ask) -> None:
        model = self._dispatch.route.name
        findings = await review(self._visit, reply, ask)
        decision = await rule_on(self._visit, findings)
        held = decision.verdict == "hold" or any(v.fate == "pending" for v in verdicts)
        if held and not self._exchange.observing:
            parked = Parked(
                self._visit.session.id,
                model,
                jsonio.decode(jsonio.encode(reply.body)),
                reply.upstream_id,
                [reply.items(choice) for choice in range(reply.choices)],
                self._continuity.hidden,
                findings,
            )
            await self._deliver_held(reply, verdicts, decision, parked)
        else:
            await self._conclude(reply, model, verdicts, None)
            await self._send(reply)

    async def deliver_again(self, parked: Parked) -> None:
        self._continuity.hidden = parked.hidden
        self._dispatch.live = False
        self._exchange.record.model = self._exchange.revision.scanner.blanked(parked.model)
        reply = self._dialect.reply(jsonio.decode(jsonio.encode(parked.body)))
        reply.upstream_id = parked.upstream_id
        verdicts = await self._calls.judge(reply)
        for verdict in verdicts:
            verdict.proposal.record.counted = True
            if verdict.proposal.key in parked.delivered:
                verdict.fate = "delivered"
        decision = await rule_on(self._visit, parked.findings)
        await self._deliver_held(reply, verdicts, decision, parked)

    async def say(self, text: str, *, keep_turn: bool = True) -> None:
        """Answer in the model's place."""
        visit = self._visit
        reply = self._dialect.text_reply(visit.requested_model, text)
        # The provider has no such response: to continue it is to continue the one before.
        stored = visit.session.memory.stored
        reply.upstream_id = next(
            (stored[id][1] for id in visit.request.continues if id in stored), ""
        )
        if keep_turn:
            await self._continuity.keep_unsent(reply, text)
        else:
            self._continuity.pass_on_unsent(reply)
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

    async def _deliver_held(
        self, reply: Reply, verdicts: list[Verdict], decision: Decision, parked: Parked
    ) -> None:
        """The reply stays parked for as long as any part of it waits for a person."""
        self._keep_alive()
        for choice in range(reply.choices):
            self._continuity.remember_words(reply.turn(choice))
        await self._exchange.save(self._visit.session, {})
        if decision.verdict == "hold" and parked.review != _APPROVED:
            if not await self._reply_is_approved(reply, decision, parked):
                await self.say(self._visit.voice.say("escalated", hold=parked.review))
                return
            parked.review = _APPROVED
        await self._calls.hold(verdicts, parked.holds)
        parked.holds = {v.proposal.key: v.action.id for v in verdicts if v.action}
        if parked.holds:
            await self._parking.park(parked)
            await self._calls.await_decisions(verdicts)
        await self._conclude(reply, parked.model, verdicts, parked)
        if any(verdict.fate == "pending" for verdict in verdicts):
            parked.delivered += [v.proposal.key for v in verdicts if v.fate == "released"]
            await self._parking.park(parked)
        else:
            await self.unpark()
        await self._send(reply)

    async def _reply_is_approved(self, reply: Reply, decision: Decision, parked: Parked) -> bool:
        """False if it still waits, and the client can be told so in its place."""
        visit, actions = self._visit, self._exchange.gateway.actions
        known = await actions.get(parked.review) if parked.review else None
        action = known or await people.queue(visit, "reply", "\n\n".join(said(reply)), decision)
        parked.review = action.id
        await self._parking.park(parked)
        action = await people.decision_on(visit, action)
        if action.status == "released":
            return True
        if action.status != "pending":
            await self.unpark()
        elif not (self._dispatch.live and visit.outlet.started):
            return False
        raise Refusal(f"The reply was held for a person as {action.id}, and is not approved.")

    async def _conclude(
        self, reply: Reply, model: str, verdicts: list[Verdict], parked: Parked | None
    ) -> None:
        """Make the reply what the client gets, and remember how it differs from the model's."""
        visit, continuity = self._visit, self._continuity
        if not self._exchange.observing:
            if verdicts:
                await self._calls.release(verdicts)
                self._restore_arguments(verdicts)
            writes = await notices.own_up(visit, verdicts)
            for choice in range(reply.choices if writes or verdicts or continuity.hidden else 0):
                gone = [v for v in verdicts if v.fate != "released" and v.call.choice == choice]
                if notices.amend(visit, reply, choice, gone, writes) or continuity.hidden:
                    items = parked.items[choice] if parked else reply.items(choice)
                    continuity.splice(reply, choice, items, gone)
        if verdicts:
            continuity.keep_steps(verdicts)
        await continuity.save(reply, model, verdicts)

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

    async def _send(self, reply: Reply) -> None:
        visit, dispatch, record = self._visit, self._dispatch, self._exchange.record
        record.response_id, record.finish_reasons = reply.id[:200], tuple(reply.finish_reasons)
        if dispatch.live and dispatch.stream:
            await visit.outlet.end(dispatch.stream.close())
        elif visit.request.stream:
            await visit.outlet.end(self._dialect.replay(visit.outgoing, reply))
        else:
            await visit.outlet.whole(200, jsonio.encode(reply.body))
