"""Traffic, cost and the three agent metrics, from the history."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Literal, TypeVar

from fastapi import APIRouter

from stanchion.admin.web import AgentsInView, Reply, TheGateway
from stanchion.core.jsonio import JsonObject
from stanchion.record.counts import Counts

router = APIRouter(tags=["stats"])

_K = TypeVar("_K")
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_SPAN_AND_STEP = {
    "1h": (_HOUR, _MINUTE),
    "24h": (_DAY, 30 * _MINUTE),
    "7d": (7 * _DAY, 3 * _HOUR),
    "30d": (30 * _DAY, _DAY),
}


@router.get("/stats")
async def stats(
    gateway: TheGateway, agents: AgentsInView, window: Literal["1h", "24h", "7d", "30d"] = "24h"
) -> Reply:
    """The totals of a window, and the same figures by time, by agent and by tool."""
    history = gateway.recorder.history
    span, step = _SPAN_AND_STEP[window]
    since = (time.time() - span) // step * step
    totals = [await history.totals(since, agent=agent) for agent in agents]
    series = [dict(await history.series(since, step, agent=agent)) for agent in agents]
    return Reply(
        {
            **Counts.total(total.all.row() for total in totals).as_dict(),
            "since": since,
            "series": [{"time": at, **counts.as_dict()} for at, counts in _added(series).items()],
            "agents": _busiest_first(_added(total.agents for total in totals)),
            "tools": _busiest_first(_added(total.tools for total in totals)),
        }
    )


def _added(tables: Iterable[Mapping[_K, Counts]]) -> dict[_K, Counts]:
    rows = defaultdict(list)
    for table in tables:
        for key, counts in table.items():
            rows[key].append(counts.row())
    return {key: Counts.total(parts) for key, parts in rows.items()}


def _busiest_first(table: Mapping[str, Counts]) -> list[JsonObject]:
    names = sorted(table, key=lambda name: (-table[name].requests, -table[name].tool_calls, name))
    return [{"name": name, **table[name].as_dict()} for name in names]
