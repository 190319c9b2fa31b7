"""What a Redis server's own settings mean for the data in it."""

from typing import NamedTuple

from stanchion.state.redis.client import Client

_FIRST_WITH_WAITAOF = (7, 2)
_CROWDED_ABOVE = 0.8


class Server(NamedTuple):
    confirms_fsync: bool
    crowded: bool  # near its memory limit
    unfit: str  # why it must not be used
    risk: str  # what it can lose


async def inspect(client: Client) -> Server:
    # INFO, because hosted servers often forbid CONFIG.
    [reply] = await client.send(("INFO",))
    info = dict(line.split(":", 1) for line in reply.decode().splitlines() if ":" in line)
    version = tuple(int(part) for part in info["redis_version"].split(".")[:2])
    logs = info.get("aof_enabled") == "1"
    return Server(
        confirms_fsync=logs and version >= _FIRST_WITH_WAITAOF,
        crowded=0 < int(info.get("maxmemory", 0)) * _CROWDED_ABOVE < int(info["used_memory"]),
        unfit=_unfit(info),
        risk=_risk(logs, version),
    )


def _unfit(info: dict[str, str]) -> str:
    policy = info.get("maxmemory_policy", "noeviction")
    if info.get("maxmemory") != "0" and policy != "noeviction":
        return (
            f"may evict budgets and approvals (maxmemory-policy is {policy}). "
            "Set `maxmemory-policy noeviction`"
        )
    if info.get("cluster_enabled") == "1":
        return "is a Redis Cluster. Use one primary, with Sentinel for failover"
    return ""


def _risk(logs: bool, version: tuple[int, ...]) -> str:
    if not logs:
        return (
            "Redis has no append-only file: if it restarts, it forgets spending, approvals and "
            "which writes have run since its last snapshot. Set `appendonly yes`."
        )
    if version < _FIRST_WITH_WAITAOF:
        return (
            "Redis before 7.2 cannot confirm that a write is on disk: unless it has "
            "`appendfsync always`, a power cut can lose the latest approvals and writes."
        )
    return ""
