"""Requests whose replies propose nothing: embeddings, token counts and compaction."""

from stanchion.core import jsonio
from stanchion.core.errors import Refusal
from stanchion.dialects.view import BasicDialect, Dialect
from stanchion.doors.model.continuity import Continuity
from stanchion.doors.model.dispatch import Dispatch
from stanchion.doors.model.provider import fetch_json
from stanchion.doors.model.routing import Routing
from stanchion.doors.model.visit import Visit
from stanchion.pipeline.lineage import stored_link
from stanchion.policy.facts import Decision
from stanchion.upstream.routes import Route


async def embed(visit: Visit, dialect: BasicDialect) -> None:
    routing, route, decision = await _admit(visit)
    reply = await Dispatch(visit, dialect, routing).call(route, decision)
    await visit.outlet.whole(200, jsonio.encode(reply.body))


async def count_tokens(visit: Visit, dialect: Dialect) -> None:
    _, route, _ = await _admit(visit)
    Continuity(visit, dialect).map_back()
    visit.outgoing.set_model(route.upstream_name)
    body = visit.outgoing.encode()
    counted = await fetch_json(visit.exchange, route, visit.api, "POST", visit.path, body)
    await visit.outlet.whole(200, jsonio.encode(counted))


async def compact(visit: Visit, dialect: Dialect) -> None:
    visit.takes_output_limit = False
    routing, route, decision = await _admit(visit)
    Continuity(visit, dialect).map_back()
    reply = await Dispatch(visit, dialect, routing).call(route, decision)
    if reply.calls:
        raise Refusal("A compaction that carries tool calls is not guarded.", code="not_guarded")
    exchange, session = visit.exchange, visit.session
    visit.intake.screening.taint()
    await exchange.save(
        session, {stored_link(exchange, id): session.id.encode() for id in reply.ids}
    )
    await visit.outlet.whole(200, jsonio.encode(reply.body))


async def _admit(visit: Visit) -> tuple[Routing, Route, Decision]:
    exchange = visit.exchange
    with exchange.phase("input"):
        links = await exchange.check(visit.lineage.keys())
        await visit.screen(await visit.lineage.session(links, None))
    visit.request.stream = False
    routing = Routing(visit)
    route = routing.asked_for()
    decision = await routing.admit(route)
    if decision.verdict == "hold":
        exchange.enforce(Refusal("Policy holds this request, and one of its kind cannot wait."))
    return routing, route, decision
