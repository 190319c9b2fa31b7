import asyncio

import pytest

from stanchion.actions.transitions import TRANSITIONS
from stanchion.core.errors import Conflict, NotFound, Unavailable


async def events(book):
    records = await book.recorder.history.timeline("s")
    return [(record.event, record.actor) for record in records]


def test_only_an_approval_leads_to_a_release_or_a_run():
    steps = {(a, b) for sources, targets in TRANSITIONS.values() for a in sources for b in targets}
    assert {a for a, b in steps if b in ("released", "running")} == {
        "approved",
        "released",
        "running",
    }
    assert not [step for step in steps if step[0] in ("denied", "expired", "failed")]


async def test_a_hold_is_bound_to_agent_user_session_tool_and_exact_arguments(book, action):
    first = await book.hold(action(arguments={"n": 1, "m": 2}))
    assert (await book.hold(action(arguments={"m": 2, "n": 1}))).id == first.id
    same = {"arguments": {"n": 1, "m": 2}}
    for other in (
        {"arguments": {"n": True, "m": 2}},
        same | {"agent": "b"},
        same | {"user": "u"},
        same | {"session": "t"},
        same | {"tool": "pay"},
    ):
        assert (await book.hold(action(**other))).id != first.id
    assert (await book.find("call", "a", None, "s", "refund", first.arguments)).id == first.id


async def test_replicas_that_race_make_one_hold_and_one_release(replica, action):
    books = [await replica(), await replica()] * 4
    held = await asyncio.gather(*(book.hold(action()) for book in books))
    [id] = {each.id for each in held}
    await books[0].approve(id, "ann")
    released = await asyncio.gather(*(book.release(id) for book in books))
    assert len([each for each in released if each]) == 1


async def test_critical_needs_two_different_approvers(book, action):
    held = await book.hold(action(approvals_needed=2))
    assert (await book.approve(held.id, "ann")).status == "pending"
    assert await book.release(held.id) is None
    with pytest.raises(Conflict, match="someone else"):
        await book.approve(held.id, "ann")
    assert (await book.approve(held.id, "bob")).status == "approved"
    await book.release(held.id)
    await book.report(held.id, ok=True)
    assert await events(book) == [
        ("held", ""),
        ("signed", "ann"),
        ("approved", "bob"),
        ("released", ""),
        ("done", ""),
    ]


async def test_a_decision_is_final(book, action):
    held = await book.hold(action())
    assert (await book.deny(held.id, "ann", "no")).denial.note == "no"
    for decide in (book.approve, book.deny):
        with pytest.raises(Conflict):
            await decide(held.id, "bob")
        with pytest.raises(NotFound):
            await decide("act_0", "bob")


async def test_holds_and_uncollected_approvals_expire(book, action):
    silent = await book.hold(action(life=0.2))
    uncollected = await book.hold(action(life=1, tool="pay"))
    await book.approve(uncollected.id, "ann")
    assert [each.id for each in await book.listed("approved")] == [uncollected.id]
    sweeper = asyncio.create_task(book.run())
    async with asyncio.timeout(10):
        while await book.count("expired") < 2:
            await asyncio.sleep(0.05)
    sweeper.cancel()
    assert await book.release(uncollected.id) is None
    with pytest.raises(Conflict):
        await book.approve(silent.id, "ann")


async def test_an_overdue_hold_is_listed_as_expired_before_any_sweep(book, action):
    silent = await book.hold(action(life=0.05))
    await asyncio.sleep(0.1)
    assert await book.listed("pending") == []
    assert [each.id for each in await book.listed("expired")] == [silent.id]


async def test_a_waiter_hears_of_an_approval_on_another_replica(replica, action):
    here, there = await replica(), await replica()
    held = await here.hold(action())
    waiting = asyncio.create_task(here.wait(held.id, 30))
    await there.approve(held.id, "ann")
    assert (await waiting).status == "approved"


async def test_an_approval_that_cannot_be_logged_does_not_happen(book, action, monkeypatch):
    held = await book.hold(action())

    async def disk_full(record):
        raise Unavailable("full")

    monkeypatch.setattr(book.recorder, "write_durably", disk_full)
    with pytest.raises(Unavailable):
        await book.approve(held.id, "ann")
    assert (await book.get(held.id)).status == "pending"


async def test_values_and_notes_are_not_on_disk_in_the_clear(book, action, tmp_path):
    arguments = {"to": "kim@example.com", "big": 2**70, "cut": "\ud83d"}
    held = await book.hold(action(arguments=arguments, reasons=("kim@example.com is new",)))
    await book.approve(held.id, "ann", "I rang kim@example.com")
    await book.recorder.flush()
    assert (await book.get(held.id)).arguments == arguments
    for path in tmp_path.rglob("*"):
        assert not path.is_file() or b"kim@example" not in path.read_bytes()


async def test_an_escalation_belongs_to_whoever_claimed_it(book, action):
    held = await book.hold(action(kind="escalation"))
    await book.claim(held.id, "ann")
    with pytest.raises(Conflict, match="ann has claimed"):
        await book.answer(held.id, "bob", "hello")
    answered = await book.answer(held.id, "ann", "We will ring you.")
    assert (answered.status, answered.result) == ("approved", "We will ring you.")
    assert (await book.close(held.id, "ann")).status == "denied"


async def test_a_grant_is_for_one_tool_in_one_session(book):
    await book.allow_tool("a", "s", "refund", 60, "ann")
    await book.allow_tool("a", "s", "mail", 0, "ann")
    assert (await book.standing("a", "s", "refund")).granted
    for other in (("a", "s", "mail"), ("a", "t", "refund"), ("b", "s", "refund")):
        assert not (await book.standing(*other)).granted
    await book.reset_session("a", "s")
    assert not (await book.standing("a", "s", "refund")).granted
