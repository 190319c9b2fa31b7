"""The audit log: what is written, and what `verify` notices."""

import asyncio
import json
import os
import resource
import signal
import time

import pytest

from stanchion.core.errors import Unavailable
from stanchion.record import recorder as recorder_module
from stanchion.record.audit.anchors import Anchors
from stanchion.record.audit.retention import expire_audit
from stanchion.record.audit.verify import verify
from stanchion.record.export import all_records, session_records
from stanchion.record.record import Decided, Detail, Excerpt, Injection
from stanchion.state.store import Change
from support.state import eventually, record


def files(worker):
    return sorted((worker.config.state / "audit").glob("*.jsonl"))


def logged(worker):
    return [json.loads(line) for path in files(worker) for line in path.read_bytes().splitlines()]


async def checked(worker):
    return await verify(worker.config, worker.store, worker.keys)


async def three_files(fleet):
    worker = await fleet.worker(retention={"audit_file_size": 100})
    for _ in range(3):
        for _ in range(4):
            worker.recorder.write(record(verdict="deny"))
        await worker.recorder.flush()
    return worker


async def test_a_record_reaches_the_disk_by_itself_and_its_detail_does_not(fleet):
    worker = await fleet.worker()
    detail = Detail([Excerpt("user", "li@acme.test")], [Decided({"to": "li@acme.test"}, {})])
    one = record(detail=detail, note='line\nbreak "}\ud83d')
    worker.recorder.write(one)

    async def on_disk():
        return logged(worker)

    await eventually(on_disk)
    [line] = logged(worker)
    assert (line["v"], line["seq"], line["id"], line["note"]) == (1, 1, one.id, one.note)
    assert "detail" not in line
    await worker.recorder.close()
    for path in worker.config.state.rglob("*"):
        assert path.stat().st_mode & 0o077 == 0
        assert path.is_dir() or b"acme.test" not in path.read_bytes()


async def test_a_durable_record_is_on_disk_after_those_before_it(fleet):
    worker = await fleet.worker()
    first, second = record(), record()
    worker.recorder.write(first)
    await worker.recorder.write_durably(second)
    assert [line["id"] for line in logged(worker)] == [first.id, second.id]


async def test_neither_a_failing_subscriber_nor_an_odd_value_costs_a_record(sqlite_fleet):
    class Score(float):
        pass

    worker, seen = await sqlite_fleet.worker(), []
    worker.recorder.subscribe(lambda _: 1 / 0)
    worker.recorder.subscribe(seen.extend)
    odd = record(injections=[Injection("user", Score(0.5), "cut")])
    await worker.recorder.write_durably(odd)
    assert seen == [odd] == [await worker.recorder.history.record(odd.id)]


async def test_the_chains_of_several_workers_verify_while_they_write(fleet):
    workers = [await three_files(fleet), await fleet.worker(), await fleet.worker()]
    await workers[1].recorder.write_durably(record())
    report = await checked(workers[2])
    assert (report.records, report.chains, report.problems, report.notes) == (13, 2, [], [])


def edit(lines):
    lines[2] = lines[2].replace(b'"deny"', b'"allow"')


def reorder(lines):
    lines[1], lines[2] = lines[2], lines[1]


def cut_mid_line(lines):
    lines[-1] = lines[-1][:50]


def newer_format(lines):
    lines[0] = lines[0].replace(b'"v":1', b'"v":2')


@pytest.mark.parametrize(
    ("file", "change", "expected"),
    [
        (1, edit, ":3: record 7 was changed"),
        (1, reorder, ":2: record 7 stands where 6 should"),
        (0, lambda lines: lines.pop(0), ":1: record 2 stands where 1 should"),
        (2, lambda lines: lines.pop(1), ":2: record 11 stands where 10 should"),
        (2, lambda lines: lines.append(lines[-1]), ":5: record 12 stands where 13 should"),
        (1, lambda lines: lines.insert(1, b"{}\n"), ":2: this line is not an audit record"),
        (2, lambda lines: lines.pop(), ": record 12 is missing from the end"),
        (2, cut_mid_line, ": record 12 is missing from the end"),
        (2, lambda lines: lines.clear(), ": records 9 to 12 are missing from the end"),
        (0, newer_format, ":1: has format 2, and this release reads up to 1"),
    ],
)
async def test_a_changed_file_is_named_with_its_line(sqlite_fleet, file, change, expected):
    worker = await three_files(sqlite_fleet)
    path = files(worker)[file]
    lines = path.read_bytes().splitlines(keepends=True)
    change(lines)
    path.write_bytes(b"".join(lines))
    [problem] = (await checked(worker)).problems
    assert problem.startswith(f"{path}{expected}")


@pytest.mark.parametrize(
    ("deleted", "missing"),
    [([0], "1 to 4"), ([1], "5 to 8"), ([2], "9 to 12"), ([0, 1, 2], "1 to 12")],
)
async def test_deleted_files_are_noticed(fleet, deleted, missing):
    worker = await three_files(fleet)
    for path in [files(worker)[number] for number in deleted]:
        path.unlink()
    [problem] = (await checked(worker)).problems
    assert f"records {missing} are missing" in problem


@pytest.mark.parametrize(("value", "expected"), [(None, "does not know"), (b"x", "was changed")])
async def test_a_removed_or_changed_anchor_is_noticed(sqlite_fleet, value, expected):
    worker = await three_files(sqlite_fleet)
    [(key, sealed)] = await worker.store.listed("audit-chains", limit=10)
    await worker.store.swap([Change(key, sealed, value, index="audit-chains")])
    [problem] = (await checked(worker)).problems
    assert expected in problem


async def test_a_line_torn_by_a_crash_is_no_fault(sqlite_fleet):
    crashed = await three_files(sqlite_fleet)
    with files(crashed)[-1].open("ab") as file:
        file.write(b'{"v":1,"seq":13,"id":"re')
    restarted = await sqlite_fleet.worker()
    await restarted.recorder.write_durably(record())
    report = await checked(restarted)
    assert (report.records, report.problems, len(report.notes)) == (13, [], 1)


async def test_the_log_goes_on_when_its_file_is_deleted(sqlite_fleet):
    worker = await sqlite_fleet.worker()
    await worker.recorder.write_durably(record())
    files(worker)[0].unlink()
    await worker.recorder.write_durably(record())
    assert [line["seq"] for line in logged(worker)] == [2]
    assert "record 1 is missing" in (await checked(worker)).problems[0]


async def test_a_full_disk_refuses_requests_and_then_recovers(redis_fleet, monkeypatch):
    # On Redis the audit files are the only ones that this process writes.
    monkeypatch.setattr(recorder_module, "BACKLOG", 500)
    worker = await redis_fleet.worker()
    recorder = worker.recorder
    await recorder.write_durably(record(note="x" * 2_000_000))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (files(worker)[0].stat().st_size + 50, limits[1]))
    try:
        with pytest.raises(Unavailable):
            await recorder.write_durably(record(note="x" * 1000))
        with pytest.raises(Unavailable) as refusal:
            recorder.check()
        recorder.write(record(error="audit_unavailable"))
        recorder.write(record(note="a request that was under way"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert refusal.value.code == "audit_unavailable"

    async def recovered():
        return b'"gap"' in files(worker)[0].read_bytes()

    await eventually(recovered)
    await recorder.flush()
    recorder.check()
    notes = [line["note"] for line in logged(worker)[2:]]
    assert notes == ["a request that was under way", "1 refused requests have no record"]
    assert (await checked(worker)).problems == []


async def test_a_stalled_disk_refuses_requests(sqlite_fleet, monkeypatch):
    recorder = (await sqlite_fleet.worker()).recorder
    monkeypatch.setattr(recorder_module, "STALLED_AFTER", 0.05)
    recorder.write(record())
    recorder.dispatch()
    time.sleep(0.06)
    with pytest.raises(Unavailable):
        recorder.check()
    monkeypatch.undo()
    await recorder.flush()
    recorder.check()


async def test_retention_deletes_old_files_and_leaves_a_log_that_verifies(fleet):
    worker = await three_files(fleet)
    anchors, state = Anchors(worker.store, worker.keys), worker.config.state
    os.utime(files(worker)[0], (0, 0))
    await expire_audit(state, anchors, time.time() - 1000)
    report = await checked(worker)
    assert (report.records, report.problems) == (8, [])
    await expire_audit(state, anchors, time.time() + 1)
    assert (files(worker), await anchors.all()) == ([], {})
    await worker.recorder.write_durably(record())
    await worker.recorder.flush()
    report = await checked(worker)
    assert (report.records, report.problems) == (1, [])


async def test_scaling_down_strands_no_record(redis_fleet, shared_redis):
    staying, leaving = await redis_fleet.worker("staying"), await redis_fleet.worker("leaving")
    records = [record() for _ in range(600)]
    for one in records:
        leaving.recorder.write(one)
        await asyncio.sleep(0)
    await leaving.recorder.close()

    async def copied():
        report = await checked(staying)
        return (report.records, report.problems, report.notes) == (600, [], [])

    await eventually(copied)
    shared_redis.call("DEL", *shared_redis.call("KEYS", "stanchion:h:*"))
    exported = await session_records(staying.config, staying.recorder.history, "s1", None)
    assert exported == records
    [copy] = (staying.config.state / "audit/fleet").glob("*.jsonl")
    copy.write_bytes(copy.read_bytes().replace(b"support", b"billing", 1))
    assert (await checked(staying)).problems[0].startswith(f"{copy}:1: record 1 was changed")


async def test_export_has_each_record_of_the_fleet_once(fleet):
    one, other = await fleet.worker("one"), await fleet.worker("other")
    records = [record(), record()]
    for worker, written in zip((one, other), records, strict=True):
        worker.recorder.write(written)
        await worker.recorder.flush()
    exported = [r async for r in all_records(one.config, one.recorder.history, None)]
    assert sorted(exported, key=lambda r: r.time) == records
