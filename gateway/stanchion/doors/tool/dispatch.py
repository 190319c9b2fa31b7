"""Sends one call: its timeout, its retries and its upstream's circuit breaker."""

import asyncio
import random
import time
from collections.abc import Mapping

from msgspec.structs import replace

from stanchion.core.jsonio import JsonObject
from stanchion.doors.tool.tool import Reply, Tool, Unanswered, Undelivered

_BACKOFF = (0.1, 0.4)
_CIRCUIT_OPEN = "its upstream keeps failing, so the circuit breaker is open"


async def read(
    tool: Tool, arguments: JsonObject, timeout: float, context: Mapping[str, str]
) -> Reply:
    """Each attempt has the whole timeout. A read that goes unanswered has simply failed."""
    reply = await _send(tool, arguments, timeout, context, repeatable=True)
    return replace(reply, status="failed") if reply.status == "unknown" else reply


async def write(
    tool: Tool, arguments: JsonObject, timeout: float, context: Mapping[str, str]
) -> Reply:
    """All attempts share the timeout, and only one of them can have reached the tool."""
    return await _send(tool, arguments, timeout, context, repeatable=False)


async def _send(
    tool: Tool,
    arguments: JsonObject,
    timeout: float,
    context: Mapping[str, str],
    *,
    repeatable: bool,
) -> Reply:
    if not tool.breaker.admits():
        return Reply("failed", cause=_CIRCUIT_OPEN, delivered=False)
    deadline = time.monotonic() + timeout
    reply = await _attempt(tool, arguments, timeout, context)
    for backoff in _BACKOFF:
        if not reply.outage or (reply.delivered and not repeatable):
            break
        pause = backoff * random.uniform(0.75, 1.25)
        left = timeout if repeatable else deadline - time.monotonic() - pause
        if left <= 0:
            break
        await asyncio.sleep(pause)
        reply = await _attempt(tool, arguments, left, context)
    tool.breaker.note(served=not reply.outage)
    return reply


async def _attempt(
    tool: Tool, arguments: JsonObject, timeout: float, context: Mapping[str, str]
) -> Reply:
    connected = False
    try:
        async with asyncio.timeout(timeout):
            await tool.connect()
            connected = True
            return await tool.send(arguments, context)
    except Undelivered as error:
        return Reply("failed", cause=str(error), delivered=False, outage=True)
    except Unanswered as error:
        return Reply("unknown", cause=str(error), outage=True)
    except TimeoutError:
        cause = f"no answer came within {timeout:.3g} s"
        return Reply(
            "unknown" if connected else "failed", cause=cause, delivered=connected, outage=True
        )
