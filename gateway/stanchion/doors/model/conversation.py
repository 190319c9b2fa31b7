"""One turn of a conversation, from the screened request to the model's final reply."""

from stanchion.actions.action import Action
from stanchion.core.errors import Malformed, RateLimited, Refusal, UpstreamFailed
from stanchion.dialects.view import Dialect, Reply
from stanchion.doors.model import people
from stanchion.doors.model.calls import Calls, Verdict
from stanchion.doors.model.consult import Consultant
from stanchion.doors.model.continuity import Continuity
from stanchion.doors.model.delivery import Delivery
from stanchion.doors.model.dispatch import Dispatch
from stanchion.doors.model.parked import Parked, Parking
from stanchion.doors.model.routing import Routing
from stanchion.doors.model.visit import Visit
from stanchion.pipeline.budget import BudgetSpent
from stanchion.policy.facts import Decision
from stanchion.upstream.routes import Route


async def converse(visit: Visit, dialect: Dialect) -> None:
    if visit.request.background:
        raise Malformed(
            "A background response cannot be guarded. Leave `background` out, and stream.",
            code="not_guarded",
        )
    parking = Parking(visit)
    with visit.exchange.phase("input"):
        sealed, *links = await visit.exchange.check([parking.key, *visit.lineage.keys()])
        parked = None if visit.exchange.observing else parking.read(sealed)
        await visit.screen(await visit.lineage.session(links, parked.session if parked else None))
    await _Conversation(visit, dialect, parking).run(parked)


class _Conversation:
    def __init__(self, visit: Visit, dialect: Dialect, parking: Parking) -> None:
        self._visit = visit
        self._dialect = dialect
        self._exchange = visit.exchange
        self._routing = Routing(visit)
        self._ask = Consultant(visit, self._routing)
        self._dispatch = Dispatch(visit, dialect, self._routing)
        self._continuity = Continuity(visit, dialect)
        self._delivery = Delivery(visit, dialect, self._dispatch, self._continuity, parking)

    async def run(self, parked: Parked | None) -> None:
        continuity, delivery = self._continuity, self._delivery
        await continuity.take_results()
        try:
            route = await self._routing.choose(self._ask)
            decision = await self._routing.admit(route)
            continuity.map_back()
            if parked and parked.body:
                await delivery.deliver_again(parked)
                return
            decided = await continuity.decided_holds()
            if answer := await self._persons_answer(decision, decided, parked):
                await delivery.say(answer)
                return
            continuity.tell([action for action in decided if action.kind == "call"])
            reply, verdicts = await self._final_reply(route, decision)
        except BudgetSpent as spent:
            if not (configured := self._exchange.agent.budget.reply):
                raise
            self._exchange.refused(spent)
            self._exchange.record.status = 200
            # Policy may not have seen this turn, and no cap would limit how many are kept.
            await delivery.say(configured, keep_turn=False)
            return
        await delivery.deliver(reply, verdicts, self._ask)

    async def _final_reply(self, route: Route, admitted: Decision) -> tuple[Reply, list[Verdict]]:
        """A reply whose calls were all refused goes back to the model, with the reasons."""
        dispatch, continuity, calls = self._dispatch, self._continuity, Calls(self._visit)
        reply, retries = await dispatch.call(route, admitted), self._exchange.agent.retries
        while True:
            verdicts = await calls.judge(reply) if reply.calls else []
            if not (retries and verdicts and reply.choices == 1) or not all(
                verdict.may_retry for verdict in verdicts
            ):
                return reply, verdicts
            before, retries = len(continuity.hidden), retries - 1
            continuity.refused_attempt(reply, verdicts)
            await self._exchange.check()
            try:
                reply = await dispatch.call(dispatch.route, admitted)
            except (BudgetSpent, RateLimited, UpstreamFailed):
                if dispatch.reading:
                    raise
                del continuity.hidden[before:]
                return reply, verdicts
            continuity.keep_steps(verdicts)
            self._visit.transcript.steps += [v.step(self._visit.judge) for v in verdicts]

    async def _persons_answer(
        self, decision: Decision, decided: list[Action], parked: Parked | None
    ) -> str | None:
        """What to say in the model's place, where a person has the request."""
        visit, exchange = self._visit, self._exchange
        answered = next((a for a in decided if a.kind == "escalation" and a.result), None)
        held = decision.verdict == "hold" and not exchange.observing
        if not held or visit.session.marked("admitted") == visit.transcript.turn:
            return await self._outcome(answered) if answered else None
        known = await exchange.gateway.actions.get(parked.review) if parked else None
        earlier = None
        if answered and not (known and known.id == answered.id):
            earlier = await self._outcome(answered)
        text = visit.transcript.user_request()
        action = known or await people.queue(visit, "escalation", text, decision)
        await self._delivery.park_request(action)
        if earlier is None:
            return await self._outcome(action)
        # The answer to an earlier turn is not kept waiting for this one's.
        visit.session.remember("holds", action.id, True)
        return f"{earlier}\n\n{visit.voice.say('escalated', hold=action.id)}"

    async def _outcome(self, action: Action) -> str | None:
        """None if the person lets the model answer."""
        visit = self._visit
        action = await people.decision_on(visit, action)
        visit.session.remember("holds", action.id, action.status == "pending")
        if action.status == "pending":
            return visit.voice.say("escalated", hold=action.id)
        await self._delivery.unpark()
        if action.status != "released":
            raise Refusal(f"The request was passed to a person as {action.id}, and not approved.")
        if action.result:
            return str(action.result)
        visit.session.mark("admitted", visit.transcript.turn)
        return None
