"""`POST /tools/{name}`."""

from stanchion.core import jsonio
from stanchion.core.errors import Malformed, Refusal
from stanchion.core.jsonio import JsonObject
from stanchion.doors.http import Receive, Scope, Send, header_map, read_body, send_json
from stanchion.doors.tool.answer import HTTP_STATUS, Answer
from stanchion.doors.tool.caller import (
    admit,
    idempotency_key,
    refusal_headers,
    sessionless_client,
    tool_name,
    while_wanted,
)
from stanchion.doors.tool.runner import Runner
from stanchion.doors.tool.toolbox import Toolbox
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.gateway import Gateway
from stanchion.pipeline.tool_guard import ToolGuard

PREFIX = "/tools/"


class ToolRoute:
    def __init__(self, gateway: Gateway, toolbox: Toolbox, runner: Runner) -> None:
        self._gateway = gateway
        self._toolbox = toolbox
        self._runner = runner

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = header_map(scope)
        exchange = Exchange(self._gateway, "tool", "/tools/{name}", headers)
        try:
            async with exchange:
                status, body = _render(await self._answer(exchange, scope, headers, receive))
                exchange.record.status = status
        except Refusal as refusal:
            word = "failed" if refusal.status in (502, 504) else "denied"
            body = {"status": word, "code": refusal.code, "reasons": refusal.reasons}
            await send_json(send, refusal.status, body, refusal_headers(exchange, refusal))
        else:
            await send_json(send, status, body, exchange.response_headers())

    async def _answer(
        self, exchange: Exchange, scope: Scope, headers: dict[str, str], receive: Receive
    ) -> Answer:
        barred = await admit(exchange)
        if scope["method"] != "POST":
            raise Malformed("A tool is called with POST, with its arguments as JSON.")
        key = idempotency_key(headers.get("idempotency-key"))
        body = await read_body(headers, receive, exchange.revision.config.limits)
        arguments = jsonio.decode(body) if body else {}
        if not isinstance(arguments, dict):
            raise Malformed("The arguments must be a JSON object.")
        guard = ToolGuard(exchange)
        name = tool_name(scope["path"].removeprefix(PREFIX))
        client = sessionless_client(exchange, headers)
        try:
            if barred:
                raise barred
            tool = await self._toolbox.find_allowed(guard, name, client)
        except Refusal as refusal:
            return await self._runner.recall(guard, name, arguments, key, refusal)
        return await while_wanted(self._runner.call(guard, tool, arguments, key), receive)


def _render(answer: Answer) -> tuple[int, JsonObject]:
    if answer.status == "interrupted":
        message = "The tool needs input that only an MCP client can give."
        answer = Answer(status="failed", message=message)
    body: JsonObject = {"status": answer.status}
    if answer.status in ("ok", "failed", "unknown"):
        body |= {"result": answer.value, "replayed": answer.replayed}
    else:
        body["reasons"] = answer.reasons
    if answer.action:
        body["hold"] = answer.action
    if answer.message:
        body["message"] = answer.message
    return HTTP_STATUS[answer.status], body
