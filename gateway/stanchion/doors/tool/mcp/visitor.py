"""The client of one request, as the peer to which a server's messages are passed, screened."""

import asyncio
from collections.abc import Mapping

from mcp_types import (
    CLIENT_CAPABILITIES_META_KEY,
    LOG_LEVEL_META_KEY,
    METHOD_NOT_FOUND,
    REQUEST_TIMEOUT,
)

from stanchion.actions.action import Client
from stanchion.core.errors import Refusal
from stanchion.core.ids import new_id
from stanchion.core.jsonio import Json, JsonObject
from stanchion.doors.tool.caller import sessionless_client
from stanchion.doors.tool.mcp.inbound import Request
from stanchion.doors.tool.mcp.link import error, object_at, with_form
from stanchion.doors.tool.mcp.outlet import Outlet
from stanchion.doors.tool.mcp.sessions import Session, Sessions
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.tool_guard import ToolGuard

_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")
_RESERVED_META = ("io.modelcontextprotocol/", "stanchion/")
_ANSWER_TIME = 600


class Visitor:
    def __init__(
        self,
        exchange: Exchange,
        request: Request,
        headers: Mapping[str, str],
        server: str,
        outlet: Outlet,
        sessions: Sessions,
        session: Session | None,
    ) -> None:
        self.exchange = exchange
        self.guard = ToolGuard(exchange)
        self.request = request
        self.headers = headers
        self.server = server
        self.outlet = outlet
        self.session = session
        self.barred: Refusal | None = None  # why only the ledger may answer
        self.meta = object_at(request.params, "_meta")
        self._sessions = sessions
        self._log_level = session.log_level if session else self.meta.get(LOG_LEVEL_META_KEY)
        capabilities = object_at(self.meta, CLIENT_CAPABILITIES_META_KEY)
        key = sessionless_client(exchange, headers).key
        self.client = session.client if session else Client(key, capabilities=capabilities)
        meta = {k: v for k, v in self.meta.items() if not k.startswith(_RESERVED_META)}
        if self._log_level:
            meta[LOG_LEVEL_META_KEY] = self._log_level
        continued = {k: v for k, v in request.params.items() if k in CONTINUATION}
        self.params: JsonObject = {"_meta": meta, **continued}

    async def notify(self, method: str, params: JsonObject) -> None:
        if method == "notifications/progress" and "progressToken" in self.meta:
            own = {"progressToken": self.meta["progressToken"]}
        elif is_wanted_notice(method, params, self._log_level):
            own = {}
        else:
            return
        try:
            shown = {key: part for key, part in params.items() if key not in own}
            screened = await self.guard.screen(None, shown)
        except Refusal:
            return  # A notification is not worth the call.
        await self.outlet.message({"jsonrpc": "2.0", "method": method, "params": screened | own})

    async def ask(self, method: str, params: JsonObject) -> JsonObject:
        screened = with_form(await self.guard.screen(None, params), params)
        return await ask_client(self.outlet, self._sessions, self.session, method, screened)

    async def still_waits(self) -> bool:
        await self.outlet.keep_alive()
        topic = cancellation(self.request.id)
        return not (self.session and await self._sessions.posted(self.session, topic))


CONTINUATION = ("inputResponses", "requestState")


def cancellation(request_id: Json) -> Json:
    return ["cancelled", request_id]


def is_wanted_notice(method: str, params: JsonObject, log_level: str | None) -> bool:
    if method == "notifications/elicitation/complete":
        return True
    level = params.get("level")
    if method != "notifications/message" or log_level not in _LEVELS or level not in _LEVELS:
        return False
    return _LEVELS.index(level) >= _LEVELS.index(log_level)


async def ask_client(
    outlet: Outlet, sessions: Sessions, session: Session | None, method: str, params: JsonObject
) -> JsonObject:
    """The client answers in a request of its own, which may reach any replica."""
    if session is None or outlet.closed or not outlet.may_stream:
        return error(METHOD_NOT_FOUND, "The client cannot be sent a request.")
    id = new_id("ask")
    await outlet.message({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
    try:
        async with asyncio.timeout(_ANSWER_TIME):
            return await sessions.await_post(session, id)
    except TimeoutError:
        return error(REQUEST_TIMEOUT, "The client did not answer.")
