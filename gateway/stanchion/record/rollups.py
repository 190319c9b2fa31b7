"""Counts over time, from the sums that an archive keeps by minute, hour and day (UTC)."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from math import ceil
from typing import TypeVar

from msgspec import Struct

from stanchion.core.errors import Malformed
from stanchion.record.archive.entries import DAY, RESOLUTIONS, Scope, Sum, plain
from stanchion.record.archive.protocol import Archive
from stanchion.record.counts import Counts

K = TypeVar("K")
_MOST_POINTS = 3000


class Totals(Struct):
    all: Counts
    agents: dict[str, Counts]
    tools: dict[str, Counts]  # only the counts of calls and outcomes


async def totals(archive: Archive, since: float, until: float, agent: str | None) -> Totals:
    spans = list(_cover(_rounded(since, down=True), _rounded(until, down=False), DAY))
    agents = [row for span in spans for row in await _rows(archive, "agent", span, agent)]
    tools = [row for span in spans for row in await _rows(archive, "tool", span, agent)]
    return Totals(
        Counts.total(row.counts for row in agents),
        _grouped((row for row in agents if row.agent), lambda row: _name(row.agent)),
        _grouped(tools, lambda row: _name(row.tool)),
    )


async def series(
    archive: Archive, since: float, until: float, step: int, agent: str | None, tool: str | None
) -> list[tuple[int, Counts]]:
    if step <= 0 or step % 60:
        raise Malformed("The step must be a whole number of minutes.")
    start, end = int(since // step * step), ceil(until / step) * step
    if (end - start) // step > _MOST_POINTS:
        raise Malformed(f"That is more than {_MOST_POINTS} points. Choose a longer step.")
    width = max(width for width in RESOLUTIONS if step % width == 0)
    rows = await _rows(archive, "agent" if tool is None else "tool", (width, start, end), agent)
    if tool is not None:
        rows = [row for row in rows if row.tool == plain(tool)]
    points = _grouped(rows, lambda row: row.bucket // step * step)
    return [(at, points.get(at) or Counts()) for at in range(start, end, step)]


async def _rows(
    archive: Archive, scope: Scope, span: tuple[int, int, int], agent: str | None
) -> list[Sum]:
    rows = await archive.sums(scope, *span)
    return rows if agent is None else [row for row in rows if row.agent == plain(agent)]


def _rounded(moment: float, *, down: bool) -> int:
    """To the finest bucket that is still kept at that age."""
    now = time.time()
    moment = min(max(moment, now - RESOLUTIONS[DAY]), now + DAY)
    width = next((width for width, kept in RESOLUTIONS.items() if now - moment < kept), DAY)
    return int(moment // width if down else ceil(moment / width)) * width


def _cover(since: int, until: int, width: int) -> Iterator[tuple[int, int, int]]:
    """The fewest buckets that make up a span: whole days, then hours and minutes at its ends."""
    if since >= until:
        return
    start, end = ceil(since / width) * width, until // width * width
    finer = max((other for other in RESOLUTIONS if other < width), default=width)
    if start >= end:
        yield from _cover(since, until, finer)
    else:
        yield width, start, end
        yield from _cover(since, start, finer)
        yield from _cover(end, until, finer)


def _grouped(rows: Iterable[Sum], key: Callable[[Sum], K]) -> dict[K, Counts]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row.counts)
    return {name: Counts.total(counts) for name, counts in groups.items()}


def _name(stored: str) -> str:
    """Undoes `plain`."""
    return stored.encode().decode("unicode_escape") if "\\" in stored else stored
