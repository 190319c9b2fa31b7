"""A plain HTTP tool: its arguments are POSTed as JSON."""

import re
from collections.abc import Mapping

from pyreqwest.response import Response, ResponseBuilder

from stanchion.actions.action import Client
from stanchion.config.servers import HttpTool
from stanchion.core import jsonio
from stanchion.core.errors import Malformed
from stanchion.core.jsonio import Json, JsonObject
from stanchion.doors.tool.breaker import CircuitBreaker
from stanchion.doors.tool.tool import Reply
from stanchion.doors.tool.wire import Wire, http_failure

_CHARSET = re.compile(r'charset="?([\w-]+)', re.IGNORECASE | re.ASCII)
_MAY_BE_JSON = re.compile(r'\s*(?:[-\d"\[{]|true|false|null)')


class PlainTool:
    server = ""
    client = Client()
    read_only = False
    withheld = ""

    def __init__(self, name: str, settings: HttpTool, limit: int) -> None:
        self.name = name
        self.settings = settings
        self.definition: JsonObject = {
            "name": name,
            "description": settings.description,
            "inputSchema": {"type": "object", **settings.input_schema},
        }
        self.breaker = CircuitBreaker(settings.breaker)
        self.wire = Wire(settings.url, settings, limit)

    async def connect(self) -> None:
        """The connection is made as the request is sent."""

    async def send(self, arguments: JsonObject, context: Mapping[str, str]) -> Reply:
        async with self.wire.request("POST", context, jsonio.encode(arguments)) as response:
            value = json_or_text(_text(await self.wire.body(response), response))
        if 200 <= response.status < 300:
            return Reply("ok", value)
        return http_failure(response.status, value)

    def data(self, value: Json) -> Json:
        return value

    def resumable(self, screened: Json, original: Json) -> Json:
        return screened


def _text(body: bytes, response: Response) -> str:
    # Only the charset is passed on, since pyreqwest refuses a malformed Content-Type.
    charset = _CHARSET.search(response.get_header("content-type") or "")
    kind = f"text/plain; charset={charset[1] if charset else 'utf-8'}"
    return ResponseBuilder().header("content-type", kind).body_bytes(body).build_sync().text()


def json_or_text(text: str) -> Json:
    if not _MAY_BE_JSON.match(text):  # A failed parse is slow, and most texts are prose.
        return text or None
    try:
        return jsonio.decode(text)
    except Malformed:
        return text
