"""One suite for the history on both stores."""

import time

import pytest

from stanchion.core.errors import Malformed
from stanchion.core.usage import Usage
from stanchion.record.history import open_history
from stanchion.record.record import CallRecord, Decided, Detail, Excerpt, Injection, Outcome
from support.state import eventually, record

DAY = 86400
DETAIL = Detail([Excerpt("user", "half an emoji \ud83d")], [Decided({"to": "li@acme.test"}, {})])


@pytest.fixture
async def recorder(fleet):
    return (await fleet.worker()).recorder


def written(recorder, records):
    records = list(records)
    for one in records:
        recorder.write(one)
    return records


def names(summaries):
    return [summary.session for summary in summaries]


async def test_another_replica_reads_a_record_with_its_detail(fleet, recorder):
    [one] = written(recorder, [record(detail=DETAIL, session="会话\\\x00", note="\udc00")])
    await recorder.flush()
    config, store, keys, _ = await fleet.worker("other")
    history = await open_history(config, store, keys)
    assert await history.record(one.id) == one
    assert await history.timeline(one.session) == [one]
    assert await history.record("req_none\ud83d") is None
    await history.close()


async def test_a_timeline_follows_forks_and_keeps_agents_apart(recorder):
    now = time.time()
    first, second, _, stranger = written(
        recorder,
        [
            record(session="parent", time=now - 3),
            record(session="child", parent_session="parent", time=now - 2),
            record(session="parent", time=now - 1),
            record(session="child", agent="billing", time=now),
        ],
    )
    history = recorder.history
    assert await history.timeline("child", "support") == [first, second]
    assert await history.timeline("child") == [first, second, stranger]
    assert await history.timeline("child", "billing") == [stranger]
    assert await history.timeline("child", limit=1, offset=1) == [second]


async def test_a_span_of_time_is_read_whole_and_in_order(recorder):
    start = time.time() - 100
    # Many records share an instant, and one instant has more of them than a page.
    times = [start + n // 7 / 10 for n in range(700)] + [start + 20] * 600 + [start + 30]
    records = written(recorder, (record(time=t, agent="ab"[n % 2]) for n, t in enumerate(times)))
    read = [r async for r in recorder.history.records(start + 1, start + 30)]
    expected = [r for r in records if start + 1 <= r.time < start + 30]
    assert read == sorted(expected, key=lambda r: (r.time, r.id))
    assert len([r async for r in recorder.history.records(agent="a")]) == 651


async def test_sessions_are_found_by_what_happened_in_them(recorder):
    now = time.time()
    held = CallRecord("send_email", "hold", action="act_1")
    plain, *_ = written(
        recorder,
        [
            record(session="quiet", time=now - 5, cost_usd=0.25),
            record(session="mail", time=now - 4, calls=[held], trace_id="t1"),
            record(session="attack", time=now - 3, injections=[Injection("user", 1, "deny")]),
            record(session="other", time=now - 2, agent="billing", verdict="deny"),
            record(session="quiet", time=now - 1, cost_usd=0.5),
            record(session="", agent="", status=401),
        ],
    )
    sessions = recorder.history.sessions
    quiet, other, *_ = everything = await sessions()
    assert names(everything) == ["quiet", "other", "attack", "mail"]
    assert (quiet.first, quiet.counts.requests, quiet.counts.cost_usd) == (now - 5, 2, 0.75)
    assert names(await sessions(limit=2, before=other.cursor)) == ["attack", "mail"]
    assert names(await sessions(agent="billing")) == names(await sessions(only="refused"))
    assert names(await sessions(only="injection")) == ["attack"]
    for query in ("ma", "send_email", "act_1", "t1"):
        assert names(await sessions(query, only="held")) == ["mail"]
    assert names(await sessions(plain.id)) == ["quiet"]
    assert await sessions("mail", agent="billing") == await sessions("%") == []


async def test_a_trace_is_found_among_thousands_of_records(recorder):
    written(recorder, (record(session=f"s{n}", trace_id=f"t{n % 2100}") for n in range(2200)))
    await recorder.flush()
    assert names(await recorder.history.sessions("t5")) == ["s2105", "s5"]
    assert names(await recorder.history.sessions("t1500")) == ["s1500"]


async def test_a_sample_is_random_and_within_its_bounds(recorder):
    now = time.time()
    assert await recorder.history.sample(5) == []
    written(recorder, (record(session=f"old{n}", time=now - 500) for n in range(300)))
    written(recorder, (record(session=f"new{n}", agent="ab"[n % 2]) for n in range(600)))
    one, two = [names(await recorder.history.sample(10, since=now - 1)) for _ in range(2)]
    assert len(set(one)) == 10
    assert one != two
    assert all(name.startswith("new") for name in one + two)
    assert {s.agent for s in await recorder.history.sample(10, agent="b")} == {"b"}
    recorder.write(record(session="rare", agent="c"))
    assert names(await recorder.history.sample(10, agent="c")) == ["rare"]


async def test_each_call_is_counted_once_across_replicas(fleet, recorder):
    other = (await fleet.worker("other")).recorder
    calls = [
        CallRecord("pay", "hold"),
        CallRecord("look", "allow"),
        CallRecord("look", "deny", rules=("loop",)),
        CallRecord("invented", "deny", known=False),
    ]
    outcomes = [Outcome("look", "ok")] * 2 + [Outcome("pay", "unknown"), Outcome("pay", "failed")]
    recorder.write(record(calls=calls, usage=Usage(100, 20), cost_usd=0.001, verdict="hold"))
    again = [CallRecord("pay", "hold", counted=True)]
    other.write(record(kind="tool", calls=again, outcomes=outcomes))
    other.write(record(agent="客服", observed=True, calls=[CallRecord("pay", "hold")]))
    other.write(record(kind="action", event="expired"))
    await other.flush()

    totals = await recorder.history.totals()
    support = totals.agents["support"]
    assert (support.requests, support.input_tokens, support.cost_usd) == (2, 100, 0.001)
    assert (support.tool_calls, support.calls_denied, support.holds_expired) == (4, 2, 1)
    assert support.tool_call_success_rate == 0.5
    assert support.human_intervention_ratio == 0.25
    assert support.loop_detection_count == 1
    assert totals.agents["客服"].human_intervention_ratio == 0
    assert totals.agents["客服"].tool_call_success_rate is None
    assert {name: c.tool_calls for name, c in totals.tools.items()} == {
        "pay": 2,
        "look": 2,
        "other": 1,
    }
    assert (await recorder.history.totals(agent="客服")).all.requests == 1


async def test_totals_and_series_agree_with_the_records(recorder):
    now = time.time() // 60 * 60
    ages = [60 * n * n for n in range(1, 100)]
    call = [CallRecord("look", "allow")]
    written(recorder, (record(time=now - age, calls=call * (age % 120 == 0)) for age in ages))
    history = recorder.history
    for span in (60, 3000, 4 * 3600 + 60, DAY + 7 * 60):
        assert (await history.totals(now - span)).all.requests == sum(a <= span for a in ages)
    assert (await history.totals()).all.requests == len(ages)
    for step in (300, 6 * 3600, DAY):
        for start, counts in await history.series(now - DAY, step):
            assert counts.requests == sum(start <= now - age < start + step for age in ages)
    by_tool = await history.series(now - 30 * DAY, DAY, tool="look")
    assert sum(counts.tool_calls for _, counts in by_tool) == 49
    with pytest.raises(Malformed):
        await history.series(0, 60)


async def test_details_and_records_have_retention_periods_of_their_own(fleet, recorder):
    now = time.time()
    ancient, old, new = [
        record(time=now - d * DAY, session=f"d{d}", detail=DETAIL) for d in (31, 8, 0)
    ]
    for one in (ancient, old, new):
        recorder.write(one)
        await recorder.flush()
    history = (await fleet.worker()).recorder.history  # a worker tidies up when it starts

    async def expired():
        return await history.record(ancient.id) is None

    await eventually(expired)
    assert names(await history.sessions("d")) == ["d0", "d8"]
    assert (await history.totals()).all.requests == 3
    # Gone from the disk, and not merely hidden.
    lenient = (await fleet.worker(retention={"details": "30d"})).recorder.history
    assert [r.detail async for r in lenient.records()] == [None, DETAIL]


async def test_the_oldest_records_make_way(fleet, recorder):
    for number in range(5):
        recorder.write(record(session=f"s{number}"))
        await recorder.flush()
    history = (await fleet.worker(retention={"history_records": 2})).recorder.history

    async def trimmed():
        return names(await history.sessions()) == ["s4", "s3"]

    await eventually(trimmed)
