"""Which model answers, and whether policy lets it see the request."""

from collections.abc import AsyncIterator

from msgspec.structs import replace

from stanchion.config.lookup import matches
from stanchion.config.review import Lane
from stanchion.doors.model.visit import Visit
from stanchion.pipeline.review.whole import Ask
from stanchion.pipeline.triage import lane_for
from stanchion.policy.facts import Decision, ModelFacts, RequestFacts
from stanchion.upstream.routes import Route


class Routing:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._exchange = visit.exchange
        screening = visit.intake.screening
        self._session = screening.session_facts()
        self._facts = RequestFacts(
            other_models=tuple(visit.request.other_models),
            tools=visit.intake.tools.facts,
            pii=tuple(sorted(screening.new_types)),
            injections=tuple(screening.injections),
            uninspected=tuple(sorted(set(visit.request.uninspected))),
        )
        self.lane: Lane | None = None

    def asked_for(self) -> Route:
        return self._exchange.revision.routes.get(self._visit.requested_model)

    async def choose(self, ask: Ask) -> Route:
        exchange, route = self._exchange, self.asked_for()
        agent, routes = exchange.agent, exchange.revision.routes
        if agent.triage:
            self.lane = await self._triage(route, ask)
            name = {"quick": agent.triage.quick, "deep": agent.triage.deep}.get(self.lane)
            route = routes.get(name) if name else route
        downgrade = agent.budget.downgrade
        if downgrade and await self._visit.spending.share_used() >= downgrade.at:
            route = routes.get(downgrade.to)
        return self.asked_for() if exchange.observing else self.in_house(route)

    def in_house(self, route: Route) -> Route:
        rule = self._exchange.agent.in_house
        if not (rule and rule.model) or route.model.in_house:
            return route
        if any(matches(kind, rule.types) for kind in self._session.sensitive):
            return self._exchange.revision.routes.get(rule.model)
        return route

    async def decide(self, route: Route) -> Decision:
        priced = route.tariff is not None
        model = ModelFacts(route.name, self._visit.requested_model, route.model.in_house, priced)
        facts = replace(self._facts, model=model, triage=self.lane)
        return await self._exchange.decide(self._session, facts)

    async def admit(self, route: Route) -> Decision:
        visit = self._visit
        decision = await self.decide(route)
        self._exchange.obey(decision, visit.conceal)
        visit.intake.tools.withhold(
            visit.intake.screening, decision, everything=self.lane == "quick"
        )
        return decision

    async def fallbacks(self, route: Route, admitted: Decision) -> AsyncIterator[Route]:
        """Those that policy treats no more strictly than the first choice."""
        for name in route.model.fallbacks:
            fallback = self._exchange.revision.routes.get(name)
            decision = await self.decide(fallback)
            if self._exchange.observing or (
                not decision.deny
                and set(decision.hold) <= set(admitted.hold)
                and set(decision.withhold) <= set(admitted.withhold)
            ):
                yield fallback

    async def _triage(self, route: Route, ask: Ask) -> Lane:
        """Once for each user turn, however many steps it takes."""
        visit, settings = self._visit, self._exchange.agent.triage
        assert settings
        lane: Lane
        turn, lane = visit.session.marked("triage") or (None, "escalate")
        if turn != visit.transcript.turn or visit.history.last_reply < 0:
            if settings.classifier:
                # What policy refuses must not reach the classifier either.
                early = await self.decide(self.in_house(route))
                if any(reason.rule not in ("in_house", "unpriced") for reason in early.deny):
                    self._exchange.obey(early, visit.conceal)
            text = visit.transcript.user_request()
            lane = await lane_for(settings, text, visit.redacted_user_turn(), ask)
            visit.session.mark("triage", [visit.transcript.turn, lane])
        self._exchange.record.triage = lane
        return lane
