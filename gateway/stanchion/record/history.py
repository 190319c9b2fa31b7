"""Questions about what happened, answered for every worker and replica."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from math import inf, nextafter

from msgspec import Struct

from stanchion.config.root import Config
from stanchion.config.storage import Retention
from stanchion.record import codec, rollups
from stanchion.record.archive.entries import (
    EVERYTHING,
    REFERENCE,
    SESSION,
    Flag,
    flags,
    plain,
    tag,
    tool_facet,
    tools,
)
from stanchion.record.archive.open import open_archive
from stanchion.record.archive.protocol import Archive
from stanchion.record.counts import Counts
from stanchion.record.record import Detail, Record
from stanchion.record.rollups import Totals
from stanchion.state.errors import Unreadable
from stanchion.state.keys import Keys
from stanchion.state.open import existing_state, explained
from stanchion.state.store import Store

_PAGE = 250
_MOST_AGENTS = 10_000
_MOST_FORKS = 1000
_SUMMED_RECORDS = 500
_SEARCHED_RECORDS = 20_000


class SessionSummary(Struct):
    agent: str
    session: str
    first: float
    last: float
    counts: Counts
    tools: list[str]
    flags: list[Flag]
    partial: bool  # a long session: this covers only its latest records
    cursor: float = 0  # as `before`, it gives the sessions that follow this one


async def open_history(config: Config, store: Store, keys: Keys) -> "History":
    """For a command that only reads: it starts no audit chain. Close it after use."""
    with explained(config):
        return History(await open_archive(config, store), keys, config.retention)


@asynccontextmanager
async def existing_history(config: Config) -> AsyncIterator["History"]:
    async with existing_state(config) as (store, keys):
        history = await open_history(config, store, keys)
        try:
            yield history
        finally:
            await history.close()


async def lineage(
    own_records: Callable[[str, str | None, float], Awaitable[list[Record]]],
    session: str,
    agent: str | None,
) -> list[Record]:
    """A session's records, after those that its ancestors had when it forked from them."""
    records: list[Record] = []
    visited, until = set[str](), inf
    while session not in visited and len(visited) < _MOST_FORKS:
        visited.add(session)
        own = await own_records(session, agent, until)
        records[:0] = own
        fork = next((record for record in own if record.parent_session), None)
        if fork:
            session, agent, until = fork.parent_session, fork.agent, own[0].time
    return records


class History:
    def __init__(
        self,
        archive: Archive,
        keys: Keys,
        retention: Retention,
        catch_up: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self._archive = archive
        self._keys = keys
        self._retention = retention
        self._own_records = catch_up

    async def record(self, id: str) -> Record | None:
        """With its detail, while that is kept."""
        await self._catch_up()
        return next(iter(await self._load([plain(id)], details=True)), None)

    async def timeline(
        self,
        session: str,
        agent: str | None = None,
        *,
        limit: int = 1000,
        offset: int = 0,
        details: bool = True,
    ) -> list[Record]:
        """A session's records, oldest first, after those of the sessions that it forked from."""
        records = await lineage(partial(self.session, limit=offset + limit), session, agent)
        page = records[offset : offset + limit]
        return await self.with_details(page) if details else page

    async def session(
        self, session: str, agent: str | None, until: float, limit: float = inf
    ) -> list[Record]:
        """A session's own records, oldest first: all of them, or at least `limit`."""
        await self._catch_up()
        records: list[Record] = []
        async for ids in self._pages([tag(SESSION + session)], 0, until, newest_first=False):
            records += [r for r in await self._load(ids) if agent in (None, r.agent)]
            if len(records) >= limit:
                break
        return records

    async def with_details(self, records: list[Record]) -> list[Record]:
        oldest = time.time() - self._retention.details
        sealed = await self._archive.details([r.id for r in records if r.time >= oldest])
        for record in records:
            with suppress(KeyError, Unreadable):
                detail = self._keys.unseal(sealed[record.id], record.id)
                record.detail = codec.decode(detail, Detail)
        return records

    async def records(
        self,
        since: float = 0,
        until: float = inf,
        *,
        agent: str | None = None,
        details: bool = True,
    ) -> AsyncIterator[Record]:
        """Every record in a span of time, oldest first."""
        await self._catch_up()
        tags = await self._tags(EVERYTHING, agent)
        async for ids in self._pages(tags, since, until, newest_first=False):
            for record in await self._load(ids, details=details):
                yield record

    async def sessions(
        self,
        query: str = "",
        *,
        agent: str | None = None,
        only: Flag | None = None,
        limit: int = 50,
        before: float = inf,
    ) -> list[SessionSummary]:
        """Sessions by their latest matching record, newest first.

        `query` is the start of a session id, a tool's name, or a request, trace or action id.
        `only` keeps those where a matching record has that flag.
        """
        await self._catch_up()
        query = query.strip()
        latest: dict[tuple[str, str], float] = {}
        searched = 0
        async for ids in self._pages(await self._search_tags(query, agent, only), 0, before):
            for record in await self._load(ids):
                flagged = only is None or only in flags(record)
                if flagged and record.session and agent in (None, record.agent):
                    latest.setdefault((record.agent, record.session), record.time)
            searched += len(ids)
            if len(latest) >= limit or searched >= _SEARCHED_RECORDS:
                break
        summaries = await self._summaries(list(latest)[:limit])
        for summary in summaries:
            summary.cursor = latest[summary.agent, summary.session]
        return summaries

    async def sample(
        self, size: int, *, agent: str | None = None, since: float = 0
    ) -> list[SessionSummary]:
        """Sessions drawn at random, each with a chance in proportion to its number of records."""
        await self._catch_up()
        tags = await self._tags(EVERYTHING, agent)
        records = await self._load(await self._archive.sample(tags, since, inf, 10 * size + 100))
        drawn = dict.fromkeys((r.agent, r.session) for r in records if r.session)
        return await self._summaries(list(drawn)[:size])

    async def totals(
        self, since: float = 0, until: float = inf, *, agent: str | None = None
    ) -> Totals:
        """The span is widened to whole minutes; to hours past 2 days, and to days past 35."""
        await self._catch_up()
        return await rollups.totals(self._archive, since, until, agent)

    async def series(
        self,
        since: float,
        step: int,
        *,
        until: float | None = None,
        agent: str | None = None,
        tool: str | None = None,
    ) -> list[tuple[int, Counts]]:
        """Each step's start and counts. Steps under an hour reach 2 days back, under a day 35."""
        await self._catch_up()
        return await rollups.series(self._archive, since, until or time.time(), step, agent, tool)

    async def close(self) -> None:
        await self._archive.close()

    async def _catch_up(self) -> None:
        if self._own_records:
            await self._own_records()

    async def _tags(self, facet: str, agent: str | None) -> list[str]:
        if agent is not None:
            return [tag(facet, agent)]
        everyone = await self._archive.tags_starting(tag(EVERYTHING, ""), _MOST_AGENTS)
        return [plain(facet) + name.removeprefix(EVERYTHING) for name in everyone]

    async def _search_tags(self, query: str, agent: str | None, only: Flag | None) -> list[str]:
        if not query:
            return await self._tags(only or EVERYTHING, agent)
        named = await self._load([plain(query)])
        return [
            tag(REFERENCE + query),
            *[tag(SESSION + record.session) for record in named],
            *await self._archive.tags_starting(tag(SESSION + query), _PAGE),
            *await self._tags(tool_facet(query, only), agent),
        ]

    async def _pages(
        self, tags: Sequence[str], since: float, until: float, *, newest_first: bool = True
    ) -> AsyncIterator[list[str]]:
        """The ids under any of these tags, in order of time."""
        size = _PAGE
        while tags:
            lists = await self._archive.tagged(tags, since, until, size, newest_first=newest_first)
            found = sorted({entry for some in lists for entry in some}, reverse=newest_first)
            # All lists are complete up to where the first of them was cut. That instant is read
            # again in the next round, so that a time can serve as the cursor.
            cuts = [some[-1][0] for some in lists if len(some) == size]
            edge = (max if newest_first else min)(cuts, default=None)
            complete = [at for at, _ in found].index(edge) if edge is not None else len(found)
            ids = [id for _, id in found[:complete]]
            for start in range(0, len(ids), _PAGE):
                yield ids[start : start + _PAGE]
            if edge is None:
                return
            size = _PAGE if ids else 2 * size
            since, until = (since, nextafter(edge, inf)) if newest_first else (edge, until)

    async def _summaries(self, sessions: Sequence[tuple[str, str]]) -> list[SessionSummary]:
        tags = [tag(SESSION + session) for _, session in sessions]
        lists = await self._archive.tagged(tags, 0, inf, _SUMMED_RECORDS, newest_first=True)
        bodies = await self._archive.bodies([id for found in lists for _, id in found])
        summaries = []
        for (agent, session), found in zip(sessions, lists, strict=True):
            records = _decoded(bodies, [id for _, id in reversed(found)])
            if own := [record for record in records if record.agent == agent]:
                summaries.append(_summary(agent, session, own, len(found) == _SUMMED_RECORDS))
        return summaries

    async def _load(self, ids: Sequence[str], *, details: bool = False) -> list[Record]:
        records = _decoded(await self._archive.bodies(ids), ids)
        return await self.with_details(records) if details else records


def _decoded(bodies: dict[str, bytes], ids: Iterable[str]) -> list[Record]:
    return [codec.decode(bodies[id], Record) for id in ids if id in bodies]


def _summary(agent: str, session: str, records: list[Record], cut: bool) -> SessionSummary:
    counts = Counts()
    for record in records:
        counts.add(record)
    used = dict.fromkeys(tool for record in records for tool in tools(record))
    raised = dict.fromkeys(flag for record in records for flag in flags(record))
    first, last = records[0].time, records[-1].time
    return SessionSummary(agent, session, first, last, counts, [*used], [*raised], cut)
