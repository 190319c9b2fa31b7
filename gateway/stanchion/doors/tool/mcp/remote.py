"""An MCP server's tool, prompt or resource, as a tool that the runner can call."""

from collections.abc import Mapping

from mcp.shared.inbound import mcp_param_headers, x_mcp_header_map
from mcp_types import (
    CONNECTION_CLOSED,
    MISSING_REQUIRED_CLIENT_CAPABILITY,
    REQUEST_TIMEOUT,
    URL_ELICITATION_REQUIRED,
)
from mcp_types.methods import is_input_required

from stanchion.actions.action import Client
from stanchion.core.jsonio import Json, JsonObject
from stanchion.doors.tool.http_tool import json_or_text
from stanchion.doors.tool.mcp.connection import Connection, ask, may_ask
from stanchion.doors.tool.mcp.link import HttpFailure, Peer, object_at, with_form
from stanchion.doors.tool.mcp.listing import MAX_AGE, TOOLS, listing
from stanchion.doors.tool.mcp.pool import Pool
from stanchion.doors.tool.tool import PROMPT, Reply, Unanswered, Undelivered
from stanchion.doors.tool.wire import http_failure

IDEMPOTENCY_META_KEY = "stanchion/idempotencyKey"
_MAX_ROUNDS = 10


class RemoteCall:
    def __init__(
        self,
        pool: Pool,
        connection: Connection,
        method: str,
        name: str,
        definition: JsonObject,
        client: Client,
        peer: Peer | None,
    ) -> None:
        upstream = connection.upstream
        hinted = object_at(definition, "annotations").get("readOnlyHint") is True
        self.name = name
        self.server = upstream.name
        self.client = client
        self.definition = definition
        self.read_only = method != "tools/call" or (hinted and upstream.settings.trust_hints)
        self.breaker = upstream.breaker
        self.connection = connection
        self.upstream_name = name.removeprefix(PROMPT).removeprefix(upstream.settings.prefix)
        self.withheld = ""
        self._pool = pool
        self._method = method
        self._peer = peer

    async def connect(self) -> None:
        self.connection = await self._pool.open(self.server, self.client)
        if self._method == "tools/call":  # A server that has restarted may be another server.
            current = await listing(self.connection, TOOLS, MAX_AGE)
            if current.items.get(self.name) != self.definition:
                raise Undelivered("its definition has just changed")

    async def send(self, arguments: JsonObject, context: Mapping[str, str]) -> Reply:
        params, headers = self._params(arguments, context), dict(context)
        if self.connection.terms.stateless:
            mirrored = x_mcp_header_map(self.definition.get("inputSchema"))
            headers |= mcp_param_headers(mirrored, arguments)
        for _ in range(_MAX_ROUNDS):
            try:
                response = await self.connection.request(
                    self._method,
                    params,
                    capabilities=self.client.capabilities,
                    headers=headers,
                    peer=self._peer,
                )
            except HttpFailure as failure:
                if 200 <= failure.status < 300:
                    raise
                return http_failure(failure.status)
            result = response.get("result")
            if not is_input_required(result):
                return _reply(response)
            if (more := await self._input_for(response["result"])) is None:
                return self._interruption(response["result"])
            params |= more
        return Reply("failed", cause="it kept asking for input")

    def data(self, value: Json) -> Json:
        if not isinstance(value, dict) or not isinstance(value.get("content"), list):
            return value
        if "structuredContent" in value:
            return value["structuredContent"]
        texts = [block.get("text") for block in value["content"] if isinstance(block, dict)]
        text = "\n".join(text for text in texts if isinstance(text, str))
        return json_or_text(text) if text else value

    def resumable(self, screened: Json, original: Json) -> Json:
        shown, asked = object_at(screened, "inputRequests"), object_at(original, "inputRequests")
        for key in shown.keys() & asked.keys():
            params = (object_at(object_at(each, key), "params") for each in (shown, asked))
            object_at(shown, key)["params"] = with_form(*params)
        return screened | {key: original[key] for key in ("requestState",) if key in original}

    def _params(self, arguments: JsonObject, context: Mapping[str, str]) -> JsonObject:
        params = dict(self._peer.params) if self._peer else {}
        params["_meta"] = object_at(params, "_meta") | {
            IDEMPOTENCY_META_KEY if name == "idempotency-key" else name: value
            for name, value in context.items()
        }
        if self._method == "resources/read":
            return params | {"uri": arguments["uri"]}
        return params | {"name": self.upstream_name, "arguments": arguments}

    async def _input_for(self, result: JsonObject) -> JsonObject | None:
        """Ask a handshake-era client for what a stateless server wants. None if nobody can."""
        if not (self.client.handshake and self._peer):
            return None
        responses = {}
        requests = object_at(result, "inputRequests")
        for key in requests:
            request = object_at(requests, key)
            method, params = str(request.get("method")), object_at(request, "params")
            response = await ask(self._permitted, self._peer, method, params)
            if "result" not in response:
                return None
            responses[key] = response["result"]
        state = {key: result[key] for key in ("requestState",) if key in result}
        return {"inputResponses": responses} | state

    def _interruption(self, result: JsonObject) -> Reply:
        settings = self.connection.upstream.settings
        requests = object_at(result, "inputRequests")
        allowed: JsonObject = dict.fromkeys(settings.may_ask)
        if all(may_ask(allowed, object_at(requests, key).get("method")) for key in requests):
            return Reply("interrupted", result)
        return Reply("failed", cause="it asks the client for more than `may_ask` allows")

    @property
    def _permitted(self) -> JsonObject:
        return self.connection.upstream.permitted(self.client.capabilities)


def _reply(response: JsonObject) -> Reply:
    if isinstance(result := response.get("result"), dict):
        if result.get("resultType", "complete") != "complete":
            raise Unanswered("its server gave a kind of result that the gateway does not know")
        return Reply("failed" if result.get("isError") else "ok", result)
    error = object_at(response, "error")
    code = error.get("code")
    if not isinstance(code, int):
        raise Unanswered("its server sent neither a result nor an error")
    if code in (MISSING_REQUIRED_CLIENT_CAPABILITY, URL_ELICITATION_REQUIRED):
        return Reply("interrupted", error, protocol_error=True)
    if code in (REQUEST_TIMEOUT, CONNECTION_CLOSED):  # The server is a proxy that lost its answer.
        return Reply("unknown", error, "its server lost the answer", protocol_error=True)
    return Reply("failed", error, protocol_error=True)
