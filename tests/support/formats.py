"""Makes a fixture of the stored formats, which every later release must open.

When a format changes, add a folder and leave the earlier ones as they are:

    PYTHONPATH=tests python -m support.formats tests/record/formats/2
"""

import asyncio
import json
import os
import sys
import tempfile
from pathlib import Path

from stanchion.core.usage import Usage
from stanchion.record.backup import back_up
from stanchion.record.record import CallRecord, Decided, Detail, Excerpt, Outcome, Phase
from stanchion.state.store import NO_CAPS, Account, Amount, Change
from support.redis import SECRET, RedisServer
from support.state import Fleet, record

CENTURY = 36500 * 86400
RETENTION = {"history": CENTURY, "details": CENTURY, "audit": CENTURY}
WRITTEN = 1_798_848_000
RECORD = record(
    id="req_fixture",
    time=WRITTEN + 0.5,
    verdict="hold",
    calls=[CallRecord("send_email", "hold", ("needs an approver",), action="act_1")],
    outcomes=[Outcome("lookup_order", "ok")],
    usage=Usage(100, 20),
    cost_usd=0.25,
    phases=[Phase("model", 0, 0.5, "gpt-4o-mini")],
    detail=Detail([Excerpt("user", "你好")], [Decided({"stage": "input"}, {"verdict": "allow"})]),
)


async def fill(fleet, backup):
    async with fleet:
        config, store, keys, recorder = await fleet.worker(retention=RETENTION)
        digests = keys.digest(b"x") + keys.placeholder_digest(b"x")
        await store.swap([Change("hold", None, keys.seal(digests, "hold"), index="pending")])
        await store.append("log", b"entry", CENTURY, {"link": b"s1"})
        await store.grant(Account("day", NO_CAPS, CENTURY), Amount(steps=5))
        await store.settle(None, [Account("day", NO_CAPS, CENTURY)], Amount(1, 2, 3, 4))
        await store.hit("rate", 1, CENTURY)
        recorder.write(RECORD)
    await back_up(config, backup, with_secret=False)


def commands_that_rebuild(server):
    """Plain commands, as Redis's own dumps load only into the same version or a later one."""
    for key in sorted(server.call("KEYS", "*")):
        match server.call("TYPE", key):
            case b"string":
                yield [b"SET", key, server.call("GET", key)]
            case b"list":
                yield [b"RPUSH", key, *server.call("LRANGE", key, 0, -1)]
            case b"hash":
                for field, value in server.call("HGETALL", key).items():
                    yield [b"HSET", key, field, value]
            case b"zset":
                for member in server.call("ZRANGE", key, 0, -1):
                    yield [b"ZADD", key, b"%r" % server.call("ZSCORE", key, member), member]
            case b"stream":
                for id, fields in server.call("XRANGE", key, "-", "+"):
                    yield [b"XADD", key, id, *[part for pair in fields.items() for part in pair]]


async def make(folder):
    os.environ["STANCHION_SECRET"] = SECRET
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch, RedisServer(scratch) as server:
        await fill(Fleet(Path(scratch, "sqlite")), folder / "sqlite.tar.gz")
        await fill(Fleet(Path(scratch, "redis"), server.url), folder / "redis.tar.gz")
        with (folder / "redis.jsonl").open("w") as file:
            for command in commands_that_rebuild(server):
                print(json.dumps([part.decode("latin-1") for part in command]), file=file)


if __name__ == "__main__":
    asyncio.run(make(Path(sys.argv[1])))
