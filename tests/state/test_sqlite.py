"""What is particular to one file that several processes share."""

import asyncio
import sqlite3
import sys
from contextlib import closing

import pytest

from stanchion.config.problems import ConfigError
from stanchion.core.errors import Unavailable
from stanchion.state import batching
from stanchion.state.sqlite import store as sqlite_store
from stanchion.state.store import NO_CAPS, Account, Amount, Balance, Change
from support.state import eventually

DAY = Account("day", Amount(500, -1, -1, -1), 60)

SPENDER = """
import asyncio, pathlib, sys
from stanchion.state.sqlite.store import SqliteStore
from stanchion.state.store import Account, Amount

async def main():
    store = await SqliteStore.open(pathlib.Path(sys.argv[1]))
    day, spent = [Account("day", Amount(500, -1, -1, -1), 60)], 0
    await store.append("ready", b"", 60, {})
    while len((await store.read("ready"))[0]) < 3:
        await asyncio.sleep(0.001)
    while (await store.reserve("r", day, Amount(1))).made:
        await store.settle("r", day, Amount(1))
        spent += 1
    await store.close()
    print(spent)

asyncio.run(main())
"""


def database(fleet):
    return closing(sqlite3.connect(fleet.config().state / "state.db", isolation_level=None))


async def test_processes_that_start_together_share_one_cap(sqlite_fleet):
    command = (sys.executable, "-c", SPENDER, sqlite_fleet.config().state)
    workers = [await asyncio.create_subprocess_exec(*command, stdout=-1) for _ in range(3)]
    assert sum([int((await worker.communicate())[0]) for worker in workers]) == 500
    assert await (await sqlite_fleet.store()).balances(["day"]) == [Balance(used=Amount(500))]


async def test_a_locked_database_blocks_neither_the_loop_nor_readers(sqlite_fleet, monkeypatch):
    monkeypatch.setattr(sqlite_store, "LOCK_TIMEOUT", 0.2)
    store = await sqlite_fleet.store()
    await store.reserve("a", [DAY], Amount(9))
    with database(sqlite_fleet) as other:
        other.execute("BEGIN IMMEDIATE")
        assert await store.get(["a"]) == [None]
        await store.settle("a", [DAY], Amount(5))
        with pytest.raises(Unavailable):
            await store.reserve("b", [DAY], Amount(1))
        waiting = asyncio.create_task(store.put({"a": b"1"}, None))
        await asyncio.sleep(0.01)
        assert not waiting.done()
    await asyncio.gather(waiting, return_exceptions=True)
    assert await store.balances(["day"]) == [Balance(used=Amount(5))]


async def test_expired_rows_are_deleted_and_live_ones_kept(sqlite_fleet, monkeypatch):
    monkeypatch.setattr(batching, "_UPKEEP_INTERVAL", 0.02)
    store = await sqlite_fleet.store()
    await asyncio.gather(*[store.append(f"l{n}", b"x", 0.01, {f"k{n}": b"x"}) for n in range(2500)])
    await asyncio.gather(store.append("live", b"1", 0.01, {}), store.append("live", b"2", 60, {}))
    await store.swap([Change("a", None, b"", 0.01, "list"), Change("b", None, b"", None, "list")])
    await store.settle(None, [Account("session", NO_CAPS, 0.01)], Amount(1))

    async def swept():
        with database(sqlite_fleet) as db:
            tables = ("entries", "logs", "listings")
            return [db.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in tables] == [
                1,
                2,
                1,
            ]

    await eventually(swept)


async def test_the_wal_starts_again_under_constant_writing(sqlite_fleet, monkeypatch):
    monkeypatch.setattr(batching, "_UPKEEP_INTERVAL", 0.02)
    store = await sqlite_fleet.store()
    wal, sizes = sqlite_fleet.config().state / "state.db-wal", [0]
    async with asyncio.timeout(60):
        while sizes[-1] == max(sizes):
            await store.put({"a": len(sizes).to_bytes(4) * 50_000}, None)
            sizes.append(wal.stat().st_size)
    assert sizes[-1] <= sqlite_store.WAL_LIMIT


async def test_a_file_that_is_no_database_is_explained(sqlite_fleet):
    state = sqlite_fleet.config().state
    state.mkdir()
    (state / "state.db").write_text("not a database " * 100)
    with pytest.raises(ConfigError, match="not a database"):
        await sqlite_fleet.store()
