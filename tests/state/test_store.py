"""One suite for both stores."""

import asyncio
import sys

import pytest

from stanchion.core.errors import Unavailable
from stanchion.state import batching
from stanchion.state.store import NO_CAPS, UNCAPPED, Account, Amount, Balance, Change
from support.state import eventually

BRIEFLY = 0.05
ODD_NAME = "会话 \x00\ud83d"

RESERVE_AND_DIE = """
import asyncio, os, sys
from stanchion.config.root import Config
from stanchion.state import batching, open, store

async def main():
    batching.OWNER_LEASE = 0.3
    dying = await open.open_store(Config(agents={}, state=sys.argv[1], redis=sys.argv[2] or None))
    day = store.Account("day", store.NO_CAPS, 60)
    await dying.grant(day, store.Amount(1))
    os._exit(not (await dying.reserve("a", [day], store.Amount(100))).made)

asyncio.run(main())
"""


def account(key="day", usd=100):
    return Account(key, Amount(usd, UNCAPPED, UNCAPPED, UNCAPPED), 60)


@pytest.fixture
async def store(fleet):
    return await fleet.store()


async def test_values_come_back_exactly(store):
    values = {"empty": b"", ODD_NAME: bytes(range(256)), "large": b"x" * 1_000_000}
    await store.put(values, None)
    assert await store.get(["absent", *values]) == [None, *values.values()]
    assert await store.get([]) == []


async def test_thousands_of_operations_in_one_tick(store):
    keys = [f"k{n}" for n in range(3000)]
    await asyncio.gather(*[store.put({key: key.encode()}, 60) for key in keys])
    assert await store.get(keys) == [key.encode() for key in keys]


async def test_values_expire_and_count_as_absent(store):
    await store.put({"brief": b"1"}, BRIEFLY)
    await store.swap([Change("listed", None, b"1", BRIEFLY, "list")])
    await store.swap([Change("lasting", None, b"2", 60, "list", 1)])
    await asyncio.sleep(2 * BRIEFLY)
    assert await store.get(["brief", "listed"]) == [None, None]
    assert await store.count("list") == 1
    assert await store.listed("list", limit=1) == [("lasting", b"2")]
    assert await store.swap([Change("brief", None, b"2")])


@pytest.mark.parametrize("durable", [False, True])
async def test_a_swap_is_all_or_nothing(store, durable):
    assert await store.swap([Change("a", None, b"1"), Change("b", None, b"")], durable=durable)
    assert not await store.swap([Change("a", b"1", b"2"), Change("b", None, b"2")], durable=durable)
    assert await store.get(["a", "b"]) == [b"1", b""]
    assert await store.swap([Change("a", b"1", None), Change("b", b"", b"2")], durable=durable)
    assert await store.get(["a", "b"]) == [None, b"2"]


async def test_one_of_many_swaps_wins(fleet):
    stores = [await fleet.store() for _ in range(3)]
    won = await asyncio.gather(*[s.swap([Change("once", None, b"x")]) for s in stores * 20])
    assert sum(won) == 1


async def test_a_value_written_and_deleted_in_one_tick_is_gone(store):
    await asyncio.gather(store.put({"a": b"1"}, None), store.swap([Change("a", b"1", None)]))
    assert await store.get(["a"]) == [None]


async def test_a_key_is_on_one_list_in_order_of_rank(store):
    for key, rank in [("b", 2.5), (ODD_NAME, 3), ("a", 1_800_000_000.25), ("c", -1)]:
        await store.swap([Change(key, None, b"1", index="pending", rank=rank)])
    await store.swap([Change("c", b"1", b"2", index="done")])

    async def keys(index, **page):
        return [key for key, _ in await store.listed(index, **{"limit": 10} | page)]

    assert await keys("pending") == ["b", ODD_NAME, "a"]
    assert await keys("pending", newest_first=True, limit=1, offset=1) == [ODD_NAME]
    assert await keys("pending", limit=0) == await keys("pending", offset=10**30) == []
    assert await store.listed("done", limit=10) == [("c", b"2")]
    await store.swap([Change("a", b"1", b"3"), Change("b", b"1", None)])
    assert (await keys("pending"), await store.count("pending")) == ([ODD_NAME], 1)


async def test_a_log_is_read_from_a_cursor(fleet):
    one, other = await fleet.store(), await fleet.store()
    assert await one.read("log") == ([], "")
    await asyncio.gather(*[one.append("log", b"%d" % n, 60, {f"link{n}": b"s"}) for n in range(3)])
    entries, cursor = await other.read("log")
    assert entries == [b"0", b"1", b"2"]
    assert await other.get(["link2"]) == [b"s"]
    assert await other.read("log", cursor) == ([], cursor)
    await other.append("log", b"3", 60, {})
    assert (await one.read("log", cursor))[0] == [b"3"]


async def test_an_append_renews_the_whole_log(store):
    await asyncio.gather(store.append("log", b"1", BRIEFLY, {}), store.append("log", b"2", 60, {}))
    await asyncio.sleep(2 * BRIEFLY)
    assert (await store.read("log"))[0] == [b"1", b"2"]


async def test_an_expired_log_starts_afresh_beyond_its_old_cursor(store):
    await store.append("log", b"old", 0.3, {})
    _, cursor = await store.read("log")
    await asyncio.sleep(0.35)
    assert (await store.read("log"))[0] == []
    await store.append("log", b"new", 60, {})
    assert (await store.read("log"))[0] == (await store.read("log", cursor))[0] == [b"new"]


async def test_a_reservation_is_made_in_every_account_or_none(store):
    wide, narrow = account("wide", 1000), account("narrow", 100)
    assert await store.reserve("a", [wide, narrow], Amount(60, 5)) == (True, [Balance()] * 2)
    refused = await store.reserve("b", [wide, narrow], Amount(41))
    assert refused == (False, [Balance(reserved=Amount(60, 5))] * 2)
    assert (await store.reserve("c", [wide, narrow], Amount(40))).made
    await store.settle("a", [wide, narrow], Amount(7, 3, 1, 250))
    [balance] = await store.balances(["wide"])
    assert (balance.used, balance.reserved.nano_usd) == (Amount(7, 3, 1, 250), 40)


@pytest.mark.parametrize("unit", Amount._fields)
async def test_each_cap_holds_and_can_be_raised(store, unit):
    capped, one = Account("a", NO_CAPS._replace(**{unit: 0}), 60), Amount(**{unit: 1})
    assert not (await store.reserve("a", [capped], one)).made
    await store.grant(capped, one)
    assert (await store.reserve("a", [capped], one)).made
    assert not (await store.reserve("b", [capped], one)).made


async def test_large_sums_are_exact(store):
    for _ in range(3):
        await store.settle(None, [account()], Amount(10**15 + 1))
        [balance] = await store.balances(["day"])
    assert balance.used.nano_usd == 3 * 10**15 + 3


async def test_parallel_reservations_cannot_overspend(fleet):
    stores = [await fleet.store() for _ in range(3)]

    async def spend(number):
        store = stores[number % 3]
        await asyncio.sleep(number % 7 / 1000)
        made, _ = await store.reserve(str(number), [account()], Amount(1))
        if made:
            await store.settle(str(number), [account()], Amount(1))
        return made

    assert sum(await asyncio.gather(*map(spend, range(1000)))) == 100
    for store in stores:
        await store.close()
    assert await (await fleet.store()).balances(["day"]) == [Balance(used=Amount(100))]


@pytest.mark.parametrize("ticks", range(1, 5))
async def test_a_cancelled_reservation_leaves_nothing_reserved(store, ticks):
    task = asyncio.create_task(store.reserve("a", [account()], Amount(60)))
    for _ in range(ticks):
        await asyncio.sleep(0)
    if not task.cancel():
        await store.settle("a", [account()], Amount())
    await asyncio.gather(task, return_exceptions=True)
    assert await store.balances(["day"]) == [Balance()]


async def test_a_reservation_lasts_while_its_process_lives(fleet, monkeypatch):
    monkeypatch.setattr(batching, "OWNER_LEASE", 0.7)
    monkeypatch.setattr(batching, "_UPKEEP_INTERVAL", 0.05)
    one, other = await fleet.store(), await fleet.store()
    await one.reserve("a", [account()], Amount(100))
    await asyncio.sleep(1)
    assert not (await other.reserve("b", [account()], Amount(1))).made


async def test_a_dead_process_frees_its_reservations(fleet):
    store = await fleet.store()
    command = (sys.executable, "-c", RESERVE_AND_DIE, fleet.config().state, fleet.redis or "")
    assert await (await asyncio.create_subprocess_exec(*command)).wait() == 0

    async def freed():
        return await store.balances(["day"]) == [Balance(granted=Amount(1))]

    await eventually(freed)


async def test_a_rate_is_shared_and_says_how_long_to_wait(fleet):
    stores = [await fleet.store(), await fleet.store()]
    waits = await asyncio.gather(*[store.hit("agent", 5, 60) for store in stores * 5])
    assert waits.count(0) == 5
    assert all(50 < wait <= 60 for wait in waits if wait)
    assert await stores[0].hit("another", 5, 60) == 0


async def test_a_rate_lets_a_request_through_after_the_wait(store):
    first, wait = await asyncio.gather(store.hit("a", 1, BRIEFLY), store.hit("a", 1, BRIEFLY))
    assert first == 0 < wait
    await asyncio.sleep(wait + 0.005)
    assert await store.hit("a", 1, BRIEFLY) == 0


async def test_a_lease_has_one_owner_until_it_is_released_or_lapses(store):
    assert await store.lease("job", "me", 60)
    await store.release("job", "you")
    assert not await store.lease("job", "you", 60)
    await store.release("job", "me")
    assert await store.lease("job", "you", 60)
    assert await store.lease("job", "you", BRIEFLY)
    await eventually(lambda: store.lease("job", "me", 60))


async def test_a_closed_store_refuses(store):
    assert await store.healthy()
    await store.close()
    assert not await store.healthy()
    with pytest.raises(Unavailable) as refusal:
        await store.get(["a"])
    assert refusal.value.code == "store_unavailable"
