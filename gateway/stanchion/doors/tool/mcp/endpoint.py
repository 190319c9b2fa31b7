"""Streamable HTTP towards agents, for the stateless revision and for the handshake era.

The SDK supplies each revision's rules. Its session manager is not used: it keeps a session in one
process, and drops the fields that it does not know.
"""

from contextlib import suppress

from mcp.shared.dispatcher import as_request_id
from mcp_types import INVALID_REQUEST, PARSE_ERROR

from stanchion.actions.action import Client
from stanchion.core import jsonio
from stanchion.core.errors import (
    ClientGone,
    Malformed,
    NotFound,
    Refusal,
    Unavailable,
    UpstreamFailed,
)
from stanchion.core.jsonio import JsonObject
from stanchion.doors.http import Receive, Scope, Send, header_map, read_body
from stanchion.doors.tool.answer import Answer, Word
from stanchion.doors.tool.caller import admit, client_key, refusal_headers, while_wanted
from stanchion.doors.tool.mcp import inbound, results
from stanchion.doors.tool.mcp.catalog import Catalog
from stanchion.doors.tool.mcp.http_link import SESSION_HEADER
from stanchion.doors.tool.mcp.inbound import Request, RpcError
from stanchion.doors.tool.mcp.link import error, is_response, object_at
from stanchion.doors.tool.mcp.methods import Methods
from stanchion.doors.tool.mcp.outlet import Outlet
from stanchion.doors.tool.mcp.sessions import Session, Sessions
from stanchion.doors.tool.mcp.visitor import Visitor, cancellation
from stanchion.doors.tool.mcp.watch import Watch
from stanchion.doors.tool.runner import Runner
from stanchion.doors.tool.toolbox import Toolbox
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.gateway import Gateway

_ROOTS_CHANGED = "notifications/roots/list_changed"


class Endpoint:
    def __init__(
        self, gateway: Gateway, toolbox: Toolbox, catalog: Catalog, runner: Runner
    ) -> None:
        self.gateway = gateway
        self.catalog = catalog
        self.sessions = Sessions(gateway.actions)
        self.methods = Methods(toolbox, catalog, runner, self.sessions)
        self.watches: set[Watch] = set()
        self.draining = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await _Visit(self, scope, receive, send).serve()

    def end_watches(self) -> None:
        self.draining = True
        for watch in self.watches:
            watch.ended = True


class _Visit:
    """One HTTP request."""

    def __init__(self, endpoint: Endpoint, scope: Scope, receive: Receive, send: Send) -> None:
        self._endpoint = endpoint
        self._sessions = endpoint.sessions
        self._receive = receive
        self._verb = scope["method"]
        self._server = scope["path"].removeprefix("/mcp").strip("/")
        self._headers = header_map(scope)
        self._exchange = Exchange(endpoint.gateway, "tool", "/mcp", self._headers)
        accept = self._headers.get("accept", "*/*")
        self._outlet = Outlet(
            send,
            self._exchange.response_headers,
            endpoint.gateway.current.config.limits.client_timeout,
            may_stream="text/event-stream" in accept or "*/*" in accept,
        )
        self._id: int | str | None = None
        self._request: Request | None = None

    async def serve(self) -> None:
        try:
            async with self._exchange:
                outcome = await self._handle()
        except ClientGone:  # A cancelled request gets no response.
            await self._outlet.write(b": cancelled\n\n")
            outcome = 202
        except Refusal as refusal:
            await self._refuse(refusal)
            return
        if isinstance(outcome, Watch):
            await self._watch(outcome)
        elif isinstance(outcome, int):
            await self._outlet.finish(outcome, None)
        else:
            await self._outlet.finish(200, self._response({"result": outcome}))

    async def _handle(self) -> JsonObject | Watch | int:
        """A result, a stream to keep open, or an HTTP status with no body."""
        exchange = self._exchange
        barred = await admit(exchange)
        inbound.check_origin(self._headers)
        if self._server and self._server not in exchange.revision.config.mcp_servers:
            raise NotFound("No MCP server has this name.")
        message = await self._message() if self._verb == "POST" else None
        if barred and not (message and "id" in message and message.get("method") == "tools/call"):
            raise barred
        if message is None:
            return await self._on_session(await self._session())
        stateless = inbound.is_stateless(message, self._headers)
        begins = message.get("method") == "initialize"
        session = None if stateless or begins else await self._session()
        if "id" not in message or "method" not in message:
            return await self._accept(message, session)
        request = self._request = inbound.parse_request(message, self._headers)
        exchange.record.event = request.method
        exchange.continue_trace(object_at(request.params, "_meta").get("traceparent"))
        visitor = Visitor(
            exchange, request, self._headers, self._server, self._outlet, self._sessions, session
        )
        visitor.barred = barred
        if request.method == "subscriptions/listen":
            return self._new_watch(visitor.client, None)
        work = self._endpoint.methods.serve(visitor)
        return await while_wanted(work, self._receive, visitor.still_waits)

    async def _message(self) -> JsonObject:
        body = await read_body(self._headers, self._receive, self._exchange.revision.config.limits)
        try:
            message = jsonio.decode(body)
        except Malformed as malformed:
            raise RpcError(PARSE_ERROR, malformed.message, status=400) from None
        if not isinstance(message, dict) or not ("method" in message or is_response(message)):
            raise RpcError(INVALID_REQUEST, "The body must be one JSON-RPC message.", status=400)
        self._id = as_request_id(message.get("id"))
        return message

    async def _session(self) -> Session | None:
        id = self._headers.get(SESSION_HEADER)
        if id is None:
            return None
        session = await self._sessions.get(id, client_key(self._exchange, ""))
        if session is None:
            raise RpcError(INVALID_REQUEST, "The session has ended; initialize again.", status=404)
        return session

    async def _on_session(self, session: Session | None) -> Watch | int:
        if session and self._verb == "GET":
            return self._new_watch(session.client, session)
        if session and self._verb == "DELETE":
            await self._sessions.change(session, ended=True)
            self._endpoint.catalog.pool.end(session.client)
            return 200
        self._outlet.more_headers.append((b"allow", b"POST"))
        self._exchange.record.status = 405
        return 405

    async def _accept(self, message: JsonObject, session: Session | None) -> int:
        """A notification, or the response to a server's request."""
        method = message.get("method")
        if session and is_response(message):
            part = "result" if "result" in message else "error"
            await self._sessions.post(session, self._id, {part: message[part]})
        elif session and method == "notifications/cancelled":
            topic = cancellation(object_at(message, "params").get("requestId"))
            await self._sessions.post(session, topic, {"cancelled": True})
        elif session and method == _ROOTS_CHANGED:
            self._endpoint.catalog.pool.notify(session.client, _ROOTS_CHANGED, {})
        self._exchange.record.status = 202
        return 202

    def _new_watch(self, client: Client, session: Session | None) -> Watch:
        endpoint, exchange = self._endpoint, self._exchange
        if not self._outlet.may_stream:
            raise RpcError(INVALID_REQUEST, "Accept must include text/event-stream.", status=406)
        if (
            endpoint.draining
            or len(endpoint.watches) >= exchange.revision.config.limits.concurrency
        ):
            raise Unavailable("The gateway takes no more open streams now.", code="overloaded")
        return Watch(
            endpoint.gateway,
            endpoint.catalog,
            self._sessions,
            self._outlet,
            headers=self._headers,
            server=self._server,
            client=client,
            session=session,
            request=self._request,
            allowlist=exchange.agent.tools,
        )

    async def _watch(self, watch: Watch) -> None:
        self._endpoint.watches.add(watch)
        try:
            with suppress(ClientGone):
                await while_wanted(watch.run(), self._receive)
        finally:
            self._endpoint.watches.discard(watch)
        farewell = self._request and results.for_revision(self._request, watch.tag)
        await self._outlet.finish(200, self._response({"result": farewell}) if farewell else None)

    async def _refuse(self, refusal: Refusal) -> None:
        """A refusal of the request itself is an HTTP error; one of what it asks for is not."""
        request, status = self._request, refusal.status
        if isinstance(refusal, RpcError):
            status = refusal.http_status
            body = error(refusal.rpc_code, refusal.message, refusal.data)
        elif request is None or (refusal.retryable and not isinstance(refusal, UpstreamFailed)):
            body = error(status, refusal.message, {"code": refusal.code})
        elif request.method == "tools/call":
            word: Word = "failed" if isinstance(refusal, UpstreamFailed) else "denied"
            result = results.tool_result(request, Answer(status=word, message=refusal.message))
            status, body = 200, {"result": results.for_revision(request, result)}
        else:
            status, body = 200, error(status, refusal.message, {"code": refusal.code})
        headers = refusal_headers(self._exchange, refusal)
        await self._outlet.finish(status, self._response(body), headers)

    def _response(self, body: JsonObject) -> JsonObject:
        return {"jsonrpc": "2.0", "id": self._id, **body}
