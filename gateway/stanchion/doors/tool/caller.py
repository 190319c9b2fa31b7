"""What both routes need to know about the caller of a request."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import TypeVar

from stanchion.actions.action import Client
from stanchion.config.lookup import matches, policy_name
from stanchion.core.errors import ClientGone, Malformed, NotFound, RateLimited, Refusal, Unavailable
from stanchion.core.jsonio import Json, encode_text
from stanchion.doors.http import Headers, Receive, retry_headers
from stanchion.doors.tool.tool import PROMPT, RESOURCE
from stanchion.pipeline.exchange import Exchange

_T = TypeVar("_T")
_KEY = re.compile(r"[\x20-\x7e]{1,255}")
_TICK = 0.25
_UNWATCHED = 0.02  # Most calls end sooner, and so never pay for watching their caller.


async def admit(exchange: Exchange) -> Refusal | None:
    """Identify the caller. A pause or a rate limit is returned, since the ledger outranks both."""
    try:
        await exchange.admit()
    except Refusal as refusal:
        if refusal.code not in ("agent_paused", RateLimited.code):
            raise
        return refusal
    return None


def idempotency_key(value: Json) -> str:
    if value is not None and not (isinstance(value, str) and _KEY.fullmatch(value)):
        raise Malformed("An idempotency key has 1 to 255 printable ASCII characters.")
    return value or ""


def tool_name(name: str) -> str:
    if name.startswith((RESOURCE, PROMPT)):
        raise NotFound("That names a resource or a prompt, not a tool.")
    return name


def may_call(exchange: Exchange, name: str) -> bool:
    return exchange.observing or matches(policy_name(name), exchange.agent.tools)


def client_key(exchange: Exchange, session: str) -> str:
    user = exchange.user.id if exchange.user else None
    return encode_text([exchange.agent_name, user, session])


def sessionless_client(exchange: Exchange, headers: Mapping[str, str]) -> Client:
    return Client(client_key(exchange, headers.get("x-stanchion-session", "")))


async def while_wanted(
    work: Awaitable[_T], receive: Receive, wanted: Callable[[], Awaitable[bool]] | None = None
) -> _T:
    """Do work, and cancel it if the caller hangs up or `wanted`, asked now and then, says no."""
    working = asyncio.timeout(None)
    watchers: list[asyncio.Task[None]] = []

    async def stop_after(departure: Callable[[], Awaitable[None]]) -> None:
        await departure()
        if not working.expired():
            working.reschedule(0)

    def watch() -> None:
        watchers.append(asyncio.create_task(stop_after(lambda: _hangup(receive))))
        if wanted:
            watchers.append(asyncio.create_task(stop_after(lambda: _unwanted(wanted))))

    timer = asyncio.get_running_loop().call_later(_UNWATCHED, watch)
    try:
        async with working:
            return await work
    except TimeoutError:
        if working.expired():
            raise ClientGone("The caller left, or cancelled the request.") from None
        raise
    finally:
        timer.cancel()
        for watcher in watchers:
            watcher.cancel()


async def _hangup(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


async def _unwanted(wanted: Callable[[], Awaitable[bool]]) -> None:
    while True:
        await asyncio.sleep(_TICK)
        with suppress(Unavailable):  # An outage of the store is no cancellation.
            if not await wanted():
                return


def refusal_headers(exchange: Exchange, refusal: Refusal) -> Headers:
    headers = exchange.response_headers() + retry_headers(refusal)
    if refusal.status == 401:
        headers.append((b"www-authenticate", b"Bearer"))
    return headers
