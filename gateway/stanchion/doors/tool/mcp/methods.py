"""The MCP methods that the gateway serves. What is not here is refused."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from mcp.shared.inbound import validate_mcp_param_headers
from mcp_types import INVALID_PARAMS, METHOD_NOT_FOUND
from mcp_types.version import (
    HANDSHAKE_PROTOCOL_VERSIONS,
    LATEST_HANDSHAKE_VERSION,
    MODERN_PROTOCOL_VERSIONS,
)

from stanchion.actions.action import Client
from stanchion.config.lookup import matches
from stanchion.core.errors import NotFound, Refusal, UpstreamFailed
from stanchion.core.jsonio import JsonObject
from stanchion.doors.tool.caller import client_key, idempotency_key, tool_name
from stanchion.doors.tool.mcp import results
from stanchion.doors.tool.mcp.catalog import Catalog
from stanchion.doors.tool.mcp.connection import Connection
from stanchion.doors.tool.mcp.http_link import SESSION_HEADER
from stanchion.doors.tool.mcp.inbound import RpcError, rejected, unknown_method
from stanchion.doors.tool.mcp.link import object_at
from stanchion.doors.tool.mcp.listing import KINDS, MAX_AGE, TOOLS, Listing
from stanchion.doors.tool.mcp.negotiation import IDENTITY
from stanchion.doors.tool.mcp.remote import IDEMPOTENCY_META_KEY, RemoteCall
from stanchion.doors.tool.mcp.sessions import MAX_SUBSCRIPTIONS, Sessions
from stanchion.doors.tool.mcp.visitor import Visitor
from stanchion.doors.tool.runner import Runner
from stanchion.doors.tool.tool import PROMPT, RESOURCE, Unanswered, Undelivered
from stanchion.doors.tool.toolbox import Toolbox

_GREETING_TIME = 2.0
_CAPABILITIES = {
    "tools": {"listChanged": True},
    "prompts": {"listChanged": True},
    "resources": {"listChanged": True, "subscribe": True},
    "completions": {},
    "logging": {},
}


class Methods:
    def __init__(
        self, toolbox: Toolbox, catalog: Catalog, runner: Runner, sessions: Sessions
    ) -> None:
        self._toolbox = toolbox
        self._catalog = catalog
        self._runner = runner
        self._sessions = sessions
        self._greetings: set[asyncio.Task[object]] = set()
        self._handlers: dict[str, Callable[[Visitor], Awaitable[JsonObject]]] = {
            **dict.fromkeys(KINDS, self._list),
            "initialize": self._initialize,
            "server/discover": self._discover,
            "ping": self._ping,
            "tools/call": self._call_tool,
            "prompts/get": self._get_prompt,
            "resources/read": self._read_resource,
            "resources/subscribe": self._subscribe,
            "resources/unsubscribe": self._subscribe,
            "completion/complete": self._complete,
            "logging/setLevel": self._set_log_level,
        }

    async def serve(self, visitor: Visitor) -> JsonObject:
        request = visitor.request
        if request.method not in self._handlers:
            raise unknown_method(stateless=request.stateless)
        try:
            return results.for_revision(request, await self._handlers[request.method](visitor))
        except NotFound as missing:
            data = {"uri": request.params["uri"]} if "uri" in request.params else None
            raise RpcError(INVALID_PARAMS, missing.message, data) from None

    async def _initialize(self, visitor: Visitor) -> JsonObject:
        params = visitor.request.params
        version = params["protocolVersion"]
        if version not in HANDSHAKE_PROTOCOL_VERSIONS:
            version = LATEST_HANDSHAKE_VERSION
        declared = params["capabilities"]
        capabilities = {
            k: declared[k] for k in ("elicitation", "sampling", "roots") if k in declared
        }
        session = await self._sessions.open(client_key(visitor.exchange, ""), version, capabilities)
        visitor.outlet.more_headers.append((SESSION_HEADER.encode(), session.id.encode()))
        greeting = await self._greeting(visitor, session.client)
        return {"protocolVersion": version, "serverInfo": IDENTITY, **greeting}

    async def _discover(self, visitor: Visitor) -> JsonObject:
        greeting = await self._greeting(visitor, visitor.client)
        return {"supportedVersions": MODERN_PROTOCOL_VERSIONS, **greeting}

    async def _greeting(self, visitor: Visitor, client: Client) -> JsonObject:
        """With the instructions of the servers that are ready in time and that the agent uses."""
        listings = [
            asyncio.create_task(self._catalog.listing(server, TOOLS, client, MAX_AGE))
            for server in self._catalog.servers(visitor.server)
        ]
        for task in listings:  # A slow server goes on starting for the requests that follow.
            self._greetings.add(task)
            task.add_done_callback(self._greetings.discard)
        ready = (await asyncio.wait(listings, timeout=_GREETING_TIME))[0] if listings else set()
        texts = [
            found.connection.terms.instructions
            for task in listings
            if task in ready
            and isinstance(found := task.result(), Listing)
            and found.connection.terms.instructions
            and any(matches(name, visitor.exchange.agent.tools) for name in found.items)
        ]
        greeting: JsonObject = {"capabilities": _CAPABILITIES}
        if texts:
            with suppress(Refusal):
                greeting["instructions"] = await visitor.guard.screen(None, "\n\n".join(texts))
        return greeting

    async def _ping(self, _visitor: Visitor) -> JsonObject:
        return {}

    async def _list(self, visitor: Visitor) -> JsonObject:
        """Every page of every server, as one page: many clients never ask for a second."""
        kind = KINDS[visitor.request.method]
        if visitor.request.params.get("cursor"):
            raise RpcError(INVALID_PARAMS, "The gateway did not give out this cursor.")
        offer = await self._catalog.offer(kind, visitor.client, visitor.server, max_age=0)
        hidden = () if visitor.exchange.observing else offer.changed
        items = {name: at.items[name] for name, at in offer.items.items() if name not in hidden}
        if kind is TOOLS:
            plain = {} if visitor.server else self._toolbox.plain
            shown = await visitor.guard.visible(
                [*items.values(), *(tool.definition for tool in plain.values())]
            )
            if not visitor.exchange.observing:
                shown = [results.admitting_placeholders(tool) for tool in shown]
        else:
            named = [{"name": kind.policy_prefix + name, "item": items[name]} for name in items]
            shown = [entry["item"] for entry in await visitor.guard.visible(named)]
        if not offer.failures:
            return {kind.member: shown}
        if not shown:
            raise UpstreamFailed(" ".join(offer.failures))
        visitor.exchange.record.warnings += tuple(offer.failures)
        return {kind.member: shown, "_meta": {"stanchion/unavailable": offer.failures}}

    async def _call_tool(self, visitor: Visitor) -> JsonObject:
        request = visitor.request
        name, arguments = tool_name(request.params["name"]), request.params.get("arguments") or {}
        header = visitor.headers.get("idempotency-key")
        key = idempotency_key(visitor.meta.get(IDEMPOTENCY_META_KEY, header))
        try:
            if visitor.barred:
                raise visitor.barred
            tool = await self._toolbox.find_allowed(visitor.guard, name, visitor.client, visitor)
        except Refusal as refusal:
            told = await self._runner.recall(visitor.guard, name, arguments, key, refusal)
            return results.tool_result(request, told)
        schema = tool.definition.get("inputSchema")
        if request.stateless and (
            mismatch := validate_mcp_param_headers(schema, arguments, visitor.headers)
        ):
            raise rejected(mismatch)
        told = await self._runner.call(visitor.guard, tool, arguments, key)
        return results.tool_result(request, told, has_schema="outputSchema" in tool.definition)

    async def _get_prompt(self, visitor: Visitor) -> JsonObject:
        params = visitor.request.params
        return await self._read(visitor, PROMPT + params["name"], params.get("arguments") or {})

    async def _read_resource(self, visitor: Visitor) -> JsonObject:
        uri = visitor.request.params["uri"]
        return await self._read(visitor, RESOURCE + uri, {"uri": uri})

    async def _read(self, visitor: Visitor, name: str, arguments: JsonObject) -> JsonObject:
        told = await self._runner.call(visitor.guard, await self._allowed(visitor, name), arguments)
        return results.plain_result(visitor.request, told)

    async def _subscribe(self, visitor: Visitor) -> JsonObject:
        method, uri, session = (
            visitor.request.method,
            visitor.request.params["uri"],
            visitor.session,
        )
        wanted = method == "resources/subscribe"
        if session is None or (wanted and len(session.subscriptions) >= MAX_SUBSCRIPTIONS):
            raise RpcError(INVALID_PARAMS, f"A session may have {MAX_SUBSCRIPTIONS} subscriptions.")
        connection = (await self._allowed(visitor, RESOURCE + uri)).connection
        # Others may be subscribed on a shared connection; a stateless server is told by the watch.
        if not connection.terms.stateless and (wanted or connection.client.key):
            await self._forward(visitor, connection, {"uri": uri})
        await self._sessions.subscribe(session, uri, wanted=wanted)
        return {}

    async def _complete(self, visitor: Visitor) -> JsonObject:
        params = visitor.request.params
        ref = params["ref"]
        is_prompt = ref["type"] == "ref/prompt"
        name = PROMPT + ref["name"] if is_prompt else RESOURCE + ref["uri"]
        subject = await self._allowed(visitor, name)
        if "completions" not in subject.connection.terms.capabilities:
            return {"completion": {"values": []}}
        ref = ref | {"name": subject.upstream_name} if is_prompt else ref
        asked = {key: params[key] for key in ("argument", "context") if key in params}
        return await self._forward(visitor, subject.connection, asked | {"ref": ref})

    async def _set_log_level(self, visitor: Visitor) -> JsonObject:
        level = visitor.request.params["level"]
        if visitor.session:
            await self._sessions.change(visitor.session, log_level=level)
            offer = await self._catalog.offer(TOOLS, visitor.client, visitor.server, MAX_AGE)
            for connection in (found.connection for found in offer.listings):
                terms = connection.terms
                if (
                    "logging" in terms.capabilities
                    and connection.client.key
                    and not terms.stateless
                ):
                    with suppress(Refusal):  # The gateway filters by level in any case.
                        await self._forward(visitor, connection, {"level": level})
        return {}

    async def _allowed(self, visitor: Visitor, name: str) -> RemoteCall:
        found = await self._toolbox.find_allowed(visitor.guard, name, visitor.client, visitor)
        if not isinstance(found, RemoteCall):
            raise NotFound("No MCP server has this.")
        return found

    async def _forward(
        self, visitor: Visitor, connection: Connection, params: JsonObject
    ) -> JsonObject:
        server = connection.upstream
        try:
            async with asyncio.timeout(server.settings.timeout):
                response = await connection.request(visitor.request.method, params)
        except (Undelivered, Unanswered, TimeoutError) as failure:
            cause = str(failure) or "no answer came in time"
            raise UpstreamFailed(f"MCP server {server.name} is unavailable: {cause}.") from None
        response = await visitor.guard.screen(None, response)
        if "result" in response:
            return object_at(response, "result")
        failed = object_at(response, "error")
        raise RpcError(failed.get("code", METHOD_NOT_FOUND), str(failed.get("message")))
