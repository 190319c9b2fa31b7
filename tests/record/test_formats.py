"""Data from earlier releases opens, and data from later ones is refused."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from stanchion.config.problems import ConfigError
from stanchion.record.archive.open import open_archive
from stanchion.record.audit.verify import verify
from stanchion.record.backup import restoring
from stanchion.record.counts import Counts
from stanchion.record.export import all_records
from stanchion.record.history import History
from stanchion.state.open import existing_state
from stanchion.state.store import Amount, Balance
from support.formats import CENTURY, RECORD, RETENTION, WRITTEN

FIXTURES = sorted(Path(__file__).with_name("formats").iterdir())


@pytest.mark.parametrize("folder", FIXTURES, ids=lambda folder: folder.name)
async def test_a_fixture_opens(fleet, secret, shared_redis, folder):
    config = fleet.config(retention=RETENTION)
    with restoring(config, folder / ("redis.tar.gz" if fleet.redis else "sqlite.tar.gz")):
        pass
    if fleet.redis:
        for line in (folder / "redis.jsonl").read_text().splitlines():
            name, *arguments = json.loads(line)
            shared_redis.call(name, *[argument.encode("latin-1") for argument in arguments])

    async with existing_state(config) as (store, keys):
        [(key, sealed)] = await store.listed("pending", limit=10)
        assert keys.unseal(sealed, key) == keys.digest(b"x") + keys.placeholder_digest(b"x")
        assert (await store.read("log"))[0] == [b"entry"]
        assert await store.get(["link"]) == [b"s1"]
        assert await store.balances(["day"]) == [
            Balance(Amount(1, 2, 3, 4), granted=Amount(steps=5))
        ]
        assert await store.hit("rate", 1, CENTURY) > 0

        report = await verify(config, store, keys)
        assert (report.records, report.problems, report.notes) == (1, [], [])

        archive = await open_archive(config, store)
        history = History(archive, keys, config.retention)
        assert await history.timeline("s1") == [RECORD]
        assert [found.session for found in await history.sessions("send_email")] == ["s1"]
        assert [r.calls async for r in all_records(config, history, None)] == [RECORD.calls]
        [day] = await archive.sums("agent", 86400, WRITTEN, WRITTEN + 1)
        counts = Counts(*day.counts)
        assert (counts.cost_usd, counts.calls_held, counts.ok) == (0.25, 1, 1)
        await history.close()


@pytest.mark.parametrize("name", ["state.db", "history.db"])
async def test_a_newer_database_is_refused(sqlite_fleet, name):
    state = (await sqlite_fleet.worker()).config.state
    with closing(sqlite3.connect(state / name)) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(ConfigError, match=f"{name}: has format 2, and this release reads up to 1"):
        await sqlite_fleet.worker()


async def test_newer_redis_keys_are_refused(redis_fleet, shared_redis):
    shared_redis.call("SET", "stanchion:format", 2)
    with pytest.raises(ConfigError, match="redis: has format 2"):
        await redis_fleet.store()


async def test_a_newer_keyring_is_refused(fleet):
    await (await fleet.store()).put({"keyring": b'{"format": 2}'}, None)
    with pytest.raises(ConfigError, match="keyring: has format 2"):
        await fleet.worker()
