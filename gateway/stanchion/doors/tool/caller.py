"""What both routes need to know about the caller of a request."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from typing import Any, TypeVar

from stanchion.actions.action import Client
from stanchion.core.errors import ClientGone, Malformed, NotFound, Refusal
from stanchion.core.jsonio import Json, encode_text
from stanchion.doors.http import Headers, Receive, retry_headers
from stanchion.doors.tool.tool import PROMPT, RESOURCE
from stanchion.pipeline.exchange import Exchange

_T = TypeVar("_T")
_KEY = re.compile(r"[\x20-\x7e]{1,255}")
_TICK = 0.25


def idempotency_key(value: Json) -> str:
    if value is not None and not (isinstance(value, str) and _KEY.fullmatch(value)):
        raise Malformed("An idempotency key has 1 to 255 printable ASCII characters.")
    return value or ""


def tool_name(name: str) -> str:
    if name.startswith((RESOURCE, PROMPT)):
        raise NotFound("That names a resource or a prompt, not a tool.")
    return name


def client_key(exchange: Exchange, session: str) -> str:
    user = exchange.user.id if exchange.user else None
    return encode_text([exchange.agent_name, user, session])


def sessionless_client(exchange: Exchange, headers: Mapping[str, str]) -> Client:
    return Client(client_key(exchange, headers.get("x-stanchion-session", "")))


async def while_wanted(
    work: Coroutine[Any, Any, _T],
    receive: Receive,
    wanted: Callable[[], Awaitable[bool]] | None = None,
) -> _T:
    """Do work, and cancel it if the caller hangs up or `wanted`, asked now and then, says no."""
    task = asyncio.create_task(work)
    hangup = asyncio.create_task(_hangup(receive))
    try:
        while True:
            await asyncio.wait(
                (task, hangup), timeout=wanted and _TICK, return_when=asyncio.FIRST_COMPLETED
            )
            if task.done():
                return task.result()
            if hangup.done() or (wanted and not await wanted()):
                raise ClientGone("The caller left, or cancelled the request.")
    finally:
        hangup.cancel()
        if task.cancel():
            await asyncio.gather(task, return_exceptions=True)


async def _hangup(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def refusal_headers(exchange: Exchange, refusal: Refusal) -> Headers:
    headers = exchange.response_headers() + retry_headers(refusal)
    if refusal.status == 401:
        headers.append((b"www-authenticate", b"Bearer"))
    return headers
