import time

import pytest
from msgspec.structs import replace

from stanchion.actions.action import Run
from stanchion.actions.ledger import WINDOW, Ledger, Write
from stanchion.actions.transitions import step
from stanchion.core.errors import Refusal

WRITE = Write("a", None, "s", "refund", {"order": 1, "amount": 5})


@pytest.fixture
def ledger(book):
    return Ledger(book)


@pytest.fixture
def ran(book, ledger, action):
    async def run(write, event="done", *, told=True, took_effect=True):
        async with ledger.consult(write, 3600) as entry:
            running = action(
                status="running", tool=write.tool, arguments=write.arguments, run=Run(scope="s")
            )
            await ledger.note_start(running, write.scope)
            await book.create(running, entry.bindings)
        outcome = Run(took_effect=took_effect)
        ended = await book.move(running.id, lambda a, now: step(a, event, now, run=outcome))
        if told:
            await ledger.note_told(ended)
        return ended.id

    return run


async def repeated(ledger, write):
    async with ledger.consult(write, 3600) as entry:
        return entry.action and entry.action.id


async def age(book, id, seconds):
    then = time.time() - seconds
    await book.amend(
        id, lambda a: replace(a, changed=then, run=replace(a.run, told=a.run.told and then))
    )


async def test_the_same_call_is_a_repeat_for_ten_minutes(book, ledger, ran):
    id = await ran(WRITE)
    await age(book, id, WINDOW - 5)
    assert await repeated(ledger, WRITE) == id
    for other in ({"scope": "t"}, {"agent": "b"}, {"user": "u"}):
        assert await repeated(ledger, WRITE._replace(**other)) is None
    await age(book, id, WINDOW + 5)
    assert await repeated(ledger, WRITE) is None


async def test_another_write_in_between_makes_it_a_new_call(ledger, ran):
    await ran(WRITE)
    await ran(WRITE._replace(tool="charge"))
    assert await repeated(ledger, WRITE) is None


@pytest.mark.parametrize(("event", "told"), [("unknown", True), ("done", False)])
async def test_an_outcome_that_the_caller_lacks_is_kept_longer(book, ledger, ran, event, told):
    id = await ran(WRITE, event, told=told)
    await ran(WRITE._replace(tool="charge"))
    await age(book, id, WINDOW * 2)
    assert await repeated(ledger, WRITE) == id


@pytest.mark.parametrize("key", [{"caller_key": "k"}, {"key_arguments": ("order",)}])
async def test_a_key_outlasts_the_window_and_refuses_other_arguments(book, ledger, ran, key):
    write = WRITE._replace(**key)
    id = await ran(write)
    await age(book, id, WINDOW * 100)
    assert await repeated(ledger, write._replace(scope="t")) == id
    assert await repeated(ledger, write._replace(agent="b")) is None
    for other in ({"arguments": {"order": 1, "amount": 6}}, {"user": "u"}):
        with pytest.raises(Refusal, match="other arguments"):
            await repeated(ledger, write._replace(**other))


async def test_a_new_caller_key_does_not_get_round_the_business_key(ledger, ran):
    write = WRITE._replace(caller_key="k", key_arguments=("order",))
    id = await ran(write)
    assert await repeated(ledger, write._replace(caller_key="other")) == id


async def test_a_rejected_write_may_be_corrected_but_is_not_repeated(ledger, ran):
    write = WRITE._replace(key_arguments=("order",))
    id = await ran(write, "failed")
    assert await repeated(ledger, write) == id
    assert await repeated(ledger, write._replace(arguments={"order": 1, "amount": 6})) is None


async def test_a_write_that_did_nothing_frees_its_key(book, ledger, ran):
    write = WRITE._replace(caller_key="k")
    await ran(write, "failed", took_effect=False)
    assert await repeated(ledger, write) is None
    await book.resolve(await ran(write, "unknown"), "ann", "not_done")
    assert await repeated(ledger, write) is None


async def test_two_failures_in_a_row_degrade_until_a_write_succeeds(book, ran):
    async def degraded():
        return (await book.standing("a", "s", "refund")).degraded

    await book.note_read("a", "s", ok=False)
    await book.note_read("a", "s", ok=True)
    await ran(WRITE, "failed")
    assert not await degraded()
    await book.note_read("a", "s", ok=False)
    await book.note_read("a", "s", ok=True)
    assert await degraded()
    await ran(WRITE._replace(tool="charge"))
    assert not await degraded()


async def test_a_call_whose_gateway_died_becomes_unknown(book, ledger, action):
    orphan = await book.create(action(life=0.2, status="running", run=Run()), {})
    async with ledger.turn("a", "s") as session:
        assert list(session.unknown) == [orphan.id]
    assert (await book.standing("a", "s", "x")).unknown_outcome
    await book.resolve(orphan.id, "ann", "done")
    assert not (await book.standing("a", "s", "x")).unknown_outcome
