"""The routes of the model door. Whatever is not listed here is refused."""

import re
from urllib.parse import parse_qsl

from stanchion.core import jsonio
from stanchion.core.errors import NotFound, Refusal
from stanchion.dialects.chat import CHAT
from stanchion.dialects.embeddings import EMBEDDINGS
from stanchion.dialects.messages import MESSAGES
from stanchion.dialects.responses import RESPONSES
from stanchion.dialects.view import Dialect
from stanchion.doors.http import Receive, Scope, Send, header_map, read_body, retry_headers
from stanchion.doors.model import plain
from stanchion.doors.model.conversation import converse
from stanchion.doors.model.outlet import Outlet
from stanchion.doors.model.provider import ProviderError
from stanchion.doors.model.stored import fetch_stored
from stanchion.doors.model.visit import Visit
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.gateway import Gateway

_POSTS = {
    "/v1/chat/completions": (converse, CHAT),
    "/v1/responses": (converse, RESPONSES),
    "/v1/responses/input_tokens": (plain.count_tokens, RESPONSES),
    "/v1/responses/compact": (plain.compact, RESPONSES),
    "/v1/messages": (converse, MESSAGES),
    "/v1/messages/count_tokens": (plain.count_tokens, MESSAGES),
}
_EMBEDDINGS = "/v1/embeddings"
_STORED = re.compile(r"(GET|DELETE|POST(?=.*/cancel)) /v1/responses/([^/]+)(/input_items|/cancel|)")
_MODELS = re.compile(r"GET /v1/models(?:/(.*))?")


class ModelDoor:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, path = header_map(scope), scope["path"]
        event = path if path in _POSTS or path == _EMBEDDINGS else "/unguarded"
        exchange = Exchange(self._gateway, "model", event, headers)
        outlet = Outlet(exchange, receive, send)
        anthropic = path.startswith("/v1/messages") or "anthropic-version" in headers
        dialect = _POSTS[path][1] if path in _POSTS else MESSAGES if anthropic else CHAT
        try:
            async with exchange:
                await exchange.identify()
                if scope["method"] == "POST" and event == path:
                    body = await read_body(headers, receive, exchange.revision.config.limits)
                    await _post(exchange, outlet, path, scope["query_string"], body)
                else:
                    await _other(exchange, outlet, dialect, scope)
        except Refusal as refusal:
            await _refuse(outlet, dialect, refusal, exchange.record.id)


async def _post(exchange: Exchange, outlet: Outlet, path: str, query: bytes, body: bytes) -> None:
    # Nothing else in a query is sent on, since no guard reads it.
    beta = bool(query) and ("beta", "true") in parse_qsl(query.decode("latin-1"))
    target = path.removeprefix("/v1") + "?beta=true" * beta
    if path == _EMBEDDINGS:
        await plain.embed(Visit(exchange, outlet, EMBEDDINGS, target, body), EMBEDDINGS)
    else:
        handle, dialect = _POSTS[path]
        await handle(Visit(exchange, outlet, dialect, target, body), dialect)


async def _other(exchange: Exchange, outlet: Outlet, dialect: Dialect, scope: Scope) -> None:
    line = f"{scope['method']} {scope['path']}"
    if asked := _MODELS.fullmatch(line):
        exchange.record.event = "/v1/models"
        await exchange.check()
        await outlet.whole(200, jsonio.encode(_models(exchange, dialect, asked[1])))
    elif stored := _STORED.fullmatch(line):
        exchange.record.event = f"/v1/responses/{{id}}{stored[3]}"
        query = scope["query_string"].decode("latin-1")
        await fetch_stored(exchange, outlet, stored[1], stored[2], stored[3], query)
    else:
        raise NotFound(
            f"{line[:200]} is not guarded, so the gateway does not pass it on. It serves POST "
            f"{', '.join([*_POSTS, _EMBEDDINGS])}, GET /v1/models, /mcp and /tools/NAME.",
            code="not_guarded",
            reasons=["The route is not guarded."],
        )


def _models(exchange: Exchange, dialect: Dialect, name: str | None) -> jsonio.Json:
    if not name:
        return dialect.models(exchange.profile.model_names())
    if not exchange.profile.may_ask_for(name):
        raise NotFound("This agent has no such model.", code="model_not_found")
    return dialect.models([name])["data"][0]


async def _refuse(outlet: Outlet, dialect: Dialect, refusal: Refusal, request_id: str) -> None:
    if outlet.started and outlet.stream:
        await outlet.end(outlet.stream.error(refusal))
    elif isinstance(refusal, ProviderError):
        outlet.headers = refusal.headers
        kind = refusal.content_type.encode() or b"text/plain"
        await outlet.whole(refusal.status, refusal.body, kind)
    else:
        outlet.headers = retry_headers(refusal)
        await outlet.whole(refusal.status, jsonio.encode(dialect.error(refusal, request_id)))
