"""Fetching, cancelling and deleting stored responses, for the agent and user that made them."""

from urllib.parse import parse_qsl, quote, urlencode

from stanchion.core import jsonio
from stanchion.core.errors import Malformed
from stanchion.dialects.responses import RESPONSES
from stanchion.dialects.view import Reply
from stanchion.doors.model.outlet import Outlet
from stanchion.doors.model.provider import fetch_json
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.lineage import not_stored, stored_link
from stanchion.pipeline.restore import Restorer
from stanchion.pipeline.review.filters import Filters
from stanchion.pipeline.screening import Screening
from stanchion.pipeline.sessions import Session
from stanchion.pipeline.transcript import Transcript


async def fetch_stored(
    exchange: Exchange, outlet: Outlet, method: str, id: str, rest: str, query: str
) -> None:
    fields = parse_qsl(query)
    if ("stream", "true") in fields:
        raise Malformed("A stored response cannot be fetched as a stream.", code="not_guarded")
    [link] = await exchange.check([stored_link(exchange, id)])
    if link is None:
        raise not_stored()
    sessions = exchange.gateway.sessions
    session = await sessions.open(exchange.agent_name, exchange.record.user, link.decode())
    exchange.enter(session)
    model, upstream_id = session.memory.stored.get(id, ("", ""))
    if not (model and upstream_id):
        raise not_stored()
    path = f"/responses/{quote(upstream_id, safe='')}{rest}{'?' * bool(fields)}{urlencode(fields)}"
    body = await fetch_json(exchange, exchange.revision.routes.get(model), "openai", method, path)
    exchange.verdict("allow")
    if method != "DELETE" and not exchange.observing:
        transcript = Transcript(exchange, session, None)
        filters = Filters(Screening(exchange, session, ()), transcript, None)
        if rest == "/input_items":
            RESPONSES.filter_items(body, filters)
        else:
            reply = RESPONSES.reply(body)
            reply.filter(filters)
            _as_released(exchange, reply, session, filters.restorer)
            body["id"] = id
    await outlet.whole(200, jsonio.encode(body))


def _as_released(exchange: Exchange, reply: Reply, session: Session, restorer: Restorer) -> None:
    """The provider's copy still holds the calls that were withheld."""
    released = {(s.id, s.key) for s in session.memory.steps.values() if s.proposed}
    for call in list(reply.calls):
        tool = exchange.profile.tool(call.name)
        arguments, _ = restorer.arguments(call.arguments or {}, tool.rule)
        if (call.id, Transcript.key(exchange, tool.name, arguments)) not in released:
            reply.withhold(call)
        elif arguments != call.arguments:
            call.set_arguments(arguments)
