"""The gateway's own questions to a model: the triage classifier and the judge."""

import asyncio
import re
from contextlib import suppress

from stanchion.core import jsonio
from stanchion.core.errors import Malformed, UpstreamFailed
from stanchion.core.jsonio import JsonObject
from stanchion.core.usage import Usage
from stanchion.dialects.chat import CHAT
from stanchion.dialects.messages import MESSAGES
from stanchion.doors.model.metering import Meter, input_tokens
from stanchion.doors.model.provider import fetch_json
from stanchion.doors.model.routing import Routing
from stanchion.doors.model.visit import Visit
from stanchion.pipeline.budget import Estimate
from stanchion.pipeline.exchange import Exchange
from stanchion.upstream.routes import Route

OUTPUT_LIMIT = 1024
_OBJECT = re.compile(r"\{.*\}", re.DOTALL)


class Consultant:
    """Its questions obey the same policy and come out of the same budget as the agent's."""

    def __init__(self, visit: Visit, routing: Routing) -> None:
        self._visit = visit
        self._routing = routing

    async def __call__(
        self, model: str, instructions: str, text: str, patience: float
    ) -> JsonObject | None:
        visit = self._visit
        route = self._routing.in_house(visit.exchange.revision.routes.get(model))
        if (await self._routing.decide(route)).deny and not visit.exchange.observing:
            return None
        tokens = input_tokens(jsonio.utf8(instructions + text))
        estimate = Estimate(tokens, OUTPUT_LIMIT, OUTPUT_LIMIT, 1, route.tariff)
        await visit.spending.reserve(estimate)
        meter = Meter(visit, estimate)
        meter.sent()
        try:
            answer, usage = await consult(visit.exchange, route, instructions, text, patience)
            if usage:
                meter.used(usage)
        finally:
            await meter.settle()
        return answer


async def consult(
    exchange: Exchange, route: Route, instructions: str, text: str, patience: float
) -> tuple[JsonObject | None, Usage | None]:
    """The JSON object in a model's answer. None if it fails, is late or answers nonsense."""
    dialect, path = (
        (MESSAGES, "/messages") if route.api == "anthropic" else (CHAT, "/chat/completions")
    )
    request = dialect.request(
        {"model": route.upstream_name, "messages": [{"role": "user", "content": text}]}
    )
    request.add_system_note(instructions)
    request.set_output_limit(OUTPUT_LIMIT, legacy=route.knows_only_max_tokens)
    try:
        async with asyncio.timeout(patience):
            body = await fetch_json(exchange, route, route.api, "POST", path, request.encode())
        reply = dialect.reply(body)
    except (TimeoutError, UpstreamFailed):
        return None, None
    found = _OBJECT.search("".join([said.value for said in reply.turn().texts]))
    with suppress(Malformed):
        return (jsonio.decode(found[0]) if found else None), reply.usage
    return None, reply.usage
