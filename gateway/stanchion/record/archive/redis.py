"""The history in Redis, where every replica sees it."""

import logging
import random
import time
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import msgspec

from stanchion.config.storage import Retention
from stanchion.record.archive.entries import EVERYTHING, RESOLUTIONS, SESSION, Batch, Scope, Sum
from stanchion.record.archive.protocol import Found
from stanchion.state.redis.client import Client, Command, Script, pack
from stanchion.state.redis.server import inspect

log = logging.getLogger(__name__)

_SCRIPT = Script(Path(__file__).with_name("redis.lua"))
_MOST_RECORDS = 200_000
_decode_counts = msgspec.msgpack.Decoder(list[int]).decode


class RedisArchive:
    def __init__(self, client: Client, retention: Retention) -> None:
        self._client = client
        self._retention = retention
        self._prefix = client.prefix + "h:"
        self._crowded = False

    async def add(self, batches: Sequence[Batch]) -> None:
        await self._client.run(_SCRIPT, ("add", [self._arguments(batch) for batch in batches]))

    async def bodies(self, ids: Sequence[str]) -> dict[str, bytes]:
        return await self._fetch("r:", ids)

    async def details(self, ids: Sequence[str]) -> dict[str, bytes]:
        return await self._fetch("d:", ids)

    async def tagged(
        self, tags: Sequence[str], since: float, until: float, limit: int, *, newest_first: bool
    ) -> list[list[Found]]:
        span = (f"({until}", f"{since}") if newest_first else (f"{since}", f"({until}")
        name = "ZREVRANGEBYSCORE" if newest_first else "ZRANGEBYSCORE"
        options = (*span, "WITHSCORES", "LIMIT", 0, limit)
        replies = await self._send([(name, self._tag(tag), *options) for tag in tags])
        return [
            [(float(at), id.decode()) for id, at in zip(reply[::2], reply[1::2], strict=True)]
            for reply in replies
        ]

    async def sample(self, tags: Sequence[str], since: float, until: float, size: int) -> list[str]:
        keys = [self._tag(tag) for tag in tags]
        earlier = await self._send([("ZCOUNT", key, "-inf", f"({since}") for key in keys])
        within = await self._send([("ZCOUNT", key, f"{since}", f"({until}") for key in keys])
        starts = [0, *accumulate(within)]
        draws: list[Command] = []
        for drawn in random.sample(range(starts[-1]), min(size, starts[-1])):
            which = bisect(starts, drawn) - 1
            rank = earlier[which] + drawn - starts[which]
            draws.append(("ZRANGE", keys[which], rank, rank))
        return [id.decode() for reply in await self._send(draws) for id in reply]

    async def tags_starting(self, prefix: str, limit: int) -> list[str]:
        span = (f"({prefix}\x7f", f"[{prefix}", "LIMIT", 0, limit)
        [tags] = await self._client.send(("ZREVRANGEBYLEX", self._prefix + "tags", *span))
        return [tag.decode() for tag in tags]

    async def sums(self, scope: Scope, resolution: int, since: int, until: int) -> list[Sum]:
        buckets = range(since, until, resolution)
        keys = [self._prefix + _sum_key(scope, resolution, bucket) for bucket in buckets]
        sums = []
        for bucket, reply in zip(
            buckets, await self._send([("HGETALL", k) for k in keys]), strict=True
        ):
            for field, counts in zip(reply[::2], reply[1::2], strict=True):
                agent, tool = field.decode().split("\n")
                sums.append(Sum(scope, resolution, bucket, agent, tool, _decode_counts(counts)))
        return sums

    async def expire(self) -> None:
        most = self._retention.history_records or _MOST_RECORDS
        request = ("expire", time.time() - self._retention.history, most)
        while await self._client.run(_SCRIPT, request) == [True]:
            pass
        # A full Redis refuses every request, so the history gives way before that.
        while (await inspect(self._client)).crowded:
            if not self._crowded:
                self._crowded = True
                log.warning("Redis is nearly full, so the oldest history is deleted early.")
            if await self._client.run(_SCRIPT, ("expire", 0, 0)) != [True]:
                break

    async def close(self) -> None:
        """The connections are the store's."""

    def _tag(self, tag: str) -> str:
        return f"{self._prefix}t:{tag}"

    async def _send(self, commands: Sequence[Command]) -> list[Any]:
        return await self._client.send(*commands) if commands else []

    async def _fetch(self, kind: str, ids: Sequence[str]) -> dict[str, bytes]:
        if not ids:
            return {}
        [values] = await self._client.send(["MGET", *[self._prefix + kind + id for id in ids]])
        return {id: value for id, value in zip(ids, values, strict=True) if value}

    def _arguments(self, batch: Batch) -> tuple[object, ...]:
        now = time.time()
        ids, times, _, bodies, _ = zip(*batch.entries, strict=True)
        tagged: dict[str, list[str]] = defaultdict(list)
        details = []
        for id, at, tags, _, sealed in batch.entries:
            member = (f"{at}", id)  # as text, which Lua would otherwise make anew for each tag
            for tag in tags:
                tagged[tag] += member
            life = int((at + self._retention.details - now) * 1000)
            if sealed and life > 0:
                details.append((id, sealed, str(life)))
        names = [x for tag in tagged if tag.startswith((SESSION, EVERYTHING)) for x in ("0", tag)]
        sums = [
            (_sum_key(*row[:3]), life, f"{row.agent}\n{row.tool}", row.counts)
            for row in batch.sums
            if (life := int(row.bucket + row.resolution + RESOLUTIONS[row.resolution] - now)) > 0
        ]
        return (batch.id, pack((max(times), ids, tagged)), bodies, details, names, sums)


def _sum_key(scope: Scope, resolution: int, bucket: int) -> str:
    return f"s:{scope}:{resolution}:{bucket}"
