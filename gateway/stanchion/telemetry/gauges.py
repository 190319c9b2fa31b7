"""What is true now, as opposed to what has happened."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress

from stanchion import __version__
from stanchion.actions.action import Status
from stanchion.core.errors import Unavailable
from stanchion.pipeline.controls import agent_status
from stanchion.pipeline.gateway import Gateway
from stanchion.telemetry import catalog
from stanchion.telemetry.series import Snapshot

_PATIENCE = 2  # a scrape must be answered above all when something hangs
_OPEN: tuple[Status, ...] = ("pending", "approved")
_NEAREST_DEADLINES = 8


async def guard_health(gateway: Gateway) -> dict[str, bool]:
    policy, store = await asyncio.gather(
        _passes(gateway.current.policy.healthy()), _passes(gateway.store.healthy())
    )
    audit = False
    with suppress(Unavailable):
        gateway.recorder.check()
        audit = True
    return {"policy": policy, "store": store, "audit": audit}


async def this_worker(gateway: Gateway) -> Snapshot:
    health = await guard_health(gateway)
    return {
        catalog.GUARD_DOWN.name: {(guard,): [int(not ok)] for guard, ok in health.items()},
        catalog.REVISION.name: {(gateway.current.id, __version__): [1]},
        catalog.RELOAD_FAILED.name: {(): [int(gateway.reload_error is not None)]},
    }


async def shared_state(gateway: Gateway) -> Snapshot:
    """Nothing while the store is away: a zero would say that no hold is waiting."""
    try:
        async with asyncio.timeout(_PATIENCE):
            return await _holds(gateway) | await _agents(gateway)
    except (Unavailable, TimeoutError):
        return {}


async def _passes(check: Awaitable[bool]) -> bool:
    try:
        return await asyncio.wait_for(check, _PATIENCE)
    except TimeoutError:
        return False


async def _holds(gateway: Gateway) -> Snapshot:
    actions, now = gateway.actions, time.time()
    oldest = {}
    for status in _OPEN:
        waiting = await actions.listed(status, limit=_NEAREST_DEADLINES)
        oldest[status] = max([0, *(now - action.changed for action in waiting)])
    return {
        catalog.HOLDS_PENDING.name: {(): [await actions.count("pending")]},
        catalog.HOLDS_UNCOLLECTED.name: {(): [await actions.count("approved")]},
        catalog.UNKNOWN_OUTCOMES.name: {(): [await actions.count("unknown")]},
        catalog.OLDEST_HOLD.name: {(status,): [age] for status, age in oldest.items()},
    }


async def _agents(gateway: Gateway) -> Snapshot:
    names = gateway.current.config.agents
    snapshot: Snapshot = {catalog.PAUSED.name: {}, catalog.BUDGET_USED.name: {}}
    for status in await asyncio.gather(*(agent_status(gateway, name) for name in names)):
        name = status["name"]
        snapshot[catalog.PAUSED.name][(name,)] = [int(status["paused"])]
        for budget, spent in status["spend"].items():
            if (cap := status["budget"].get(budget)) is not None:
                cap += status["granted"].get(budget, 0)
                snapshot[catalog.BUDGET_USED.name][name, budget] = [spent / cap if cap else 1]
    return snapshot
