"""Streamable HTTP towards a server.

The SDK's transport is not used here: it can neither join a session that another replica opened
nor say which request a message belongs to, and it alone takes most of a millisecond of CPU.
"""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp_types import CONNECTION_CLOSED
from pyreqwest.response import Response

from stanchion.core import jsonio
from stanchion.core.errors import Malformed, Refusal
from stanchion.core.jsonio import JsonObject
from stanchion.dialects.sse import FrameReader
from stanchion.doors.tool.mcp.link import HttpFailure, Relay, SessionLost, is_response, object_at
from stanchion.doors.tool.tool import Unanswered, Undelivered
from stanchion.doors.tool.wire import Wire
from stanchion.upstream.http import cancellable

SESSION_HEADER = "mcp-session-id"
_RESUME_PAUSE = 0.5


class _Cursor:
    """Where a broken stream can be taken up again."""

    event_id = ""


class HttpLink:
    def __init__(self, wire: Wire, unasked: Relay) -> None:
        self.alive = True
        self.session = ""
        self._wire = wire
        self._unasked = unasked
        self._version = ""

    def agree(self, version: str, *, one_client: bool) -> None:
        self._version = version

    async def exchange(
        self, request: JsonObject, headers: Mapping[str, str], relay: Relay
    ) -> JsonObject:
        cursor = _Cursor()
        body = jsonio.encode(request)
        try:
            async with self._wire.request("POST", self._headers(headers), body) as response:
                if response.status != 200:
                    return await self._refusal(response)
                if request["method"] == "initialize":
                    self.session = response.get_header(SESSION_HEADER) or ""
                if not _is_stream(response):
                    return _response(_message(await self._wire.body(response)))
                if answer := await self._read(response, relay, cursor):
                    return answer
        except Unanswered:
            if not (cursor.event_id and self.session):
                raise
        while cursor.event_id and self.session:
            await asyncio.sleep(_RESUME_PAUSE)
            try:
                if answer := await self._get(relay, cursor):
                    return answer
            except (Undelivered, HttpFailure):  # of the GET: the request itself did arrive
                break
        raise Unanswered("the stream ended before the answer")

    async def send(self, message: JsonObject) -> None:
        async with self._wire.request("POST", self._headers({}), jsonio.encode(message)):
            pass

    async def listen(self) -> None:
        try:
            await self._get(self._unasked, _Cursor())
        except HttpFailure as failure:
            if failure.status != 405:
                raise
            await asyncio.Event().wait()  # This server sends nothing unasked.

    async def close(self) -> None:
        """The session lives on: another replica may be using it."""

    def _headers(self, more: Mapping[str, str]) -> dict[str, str]:
        headers = {"accept": "application/json, text/event-stream"}
        if self._version:
            headers[MCP_PROTOCOL_VERSION_HEADER] = self._version
        if self.session:
            headers[SESSION_HEADER] = self.session
        headers.update(more)
        return headers

    async def _get(self, relay: Relay, cursor: _Cursor) -> JsonObject | None:
        resume = {"last-event-id": cursor.event_id} if cursor.event_id else {}
        async with self._wire.request("GET", self._headers(resume)) as response:
            if response.status == 404 and self.session:
                raise self._lost()
            if response.status != 200 or not _is_stream(response):
                raise HttpFailure(response.status)
            return await self._read(response, relay, cursor)

    async def _read(self, response: Response, relay: Relay, cursor: _Cursor) -> JsonObject | None:
        events = FrameReader(self._wire.limit)
        while chunk := await cancellable(response.body_reader.read_chunk()):
            try:
                arrived = events.feed(bytes(chunk))
            except Refusal:
                raise Unanswered("an event is larger than limits.body") from None
            cursor.event_id = events.last_id.decode("latin-1") or cursor.event_id
            for name, data in arrived:
                if name not in (b"", b"message") or not data:
                    continue
                message = _message(data)
                if is_response(message):
                    return message
                await relay(message)
        return None

    async def _refusal(self, response: Response) -> JsonObject:
        """The JSON-RPC error in a 4xx reply."""
        status, message = response.status, {}
        with suppress(Unanswered):
            message = _message(await self._wire.body(response))
        error = object_at(message, "error")
        # The specification says 404; servers on the TypeScript SDK say 400 with this code.
        if self.session and (
            status == 404 or (status, error.get("code")) == (400, CONNECTION_CLOSED)
        ):
            raise self._lost()
        if status in (400, 404) and error:
            return {"error": error}
        raise HttpFailure(status)

    def _lost(self) -> SessionLost:
        self.alive = False
        return SessionLost("its server has lost the session")


def _is_stream(response: Response) -> bool:
    return (response.get_header("content-type") or "").lower().startswith("text/event-stream")


def _message(data: bytes | str) -> JsonObject:
    with suppress(Malformed):
        if isinstance(message := jsonio.decode(data), dict):
            return message
    raise Unanswered("its server sent something that is not JSON-RPC")


def _response(message: JsonObject) -> JsonObject:
    if not is_response(message):
        raise Unanswered("its server sent something that is not a response")
    return message
