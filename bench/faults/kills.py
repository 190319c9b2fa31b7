"""SIGKILL at random moments of holds, approvals, releases and writes, half on each store."""

import asyncio
import json
import os
import random
import socket
import subprocess
from collections import Counter
from contextlib import ExitStack, asynccontextmanager, contextmanager

from bench.faults.common import SECRET, redis, require
from bench.faults.errands import Errands, Services
from bench.rig import DRIVER, STANCHION, SUBJECT, configuration, running, table

_OPEN_ERRANDS = 30
_LIFE = (0.05, 0.6)  # seconds from being ready to being killed
_TIME_TO_FINISH = 60
_FAULTS = ("writes repeated", "outcomes untrue", "approvals lost", "broken audit logs")


async def run(folder, scale):
    kills = round(100 * scale)
    with Services() as services, redis(folder) as url, _ports() as first, _ports() as second:
        results = await asyncio.gather(
            _drill(folder / "sqlite", services, kills, SUBJECT, **first),
            _drill(folder / "redis", services, kills, DRIVER, **second, redis=url),
        )
    rows = dict.fromkeys([*results[0], *results[1]])
    table(("", "SQLite", "Redis"), [(row, *(counts[row] for counts in results)) for row in rows])
    for counts in results:
        for fault in _FAULTS:
            require(not counts[fault], f"no {fault}")
        require(counts["requests cut off"] >= kills, "the kills hit requests")


@contextmanager
def _ports():
    """Bound but not listening, so that nothing else takes them between two gateways."""
    with socket.socket() as agents, socket.socket() as admin:
        for keeper in (agents, admin):
            keeper.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            keeper.bind(("127.0.0.1", 0))
        first, second = (f"127.0.0.1:{keeper.getsockname()[1]}" for keeper in (agents, admin))
        yield {"listen": first, "admin": {"listen": second}}


async def _drill(folder, services, kills, core, **changes):
    config = configuration(services.url, holds={"wait": 0, "tool_wait": 0}, **changes)
    config["tools"] = {"write_note": {"approval": "never", "timeout": 2}, "refund": {"timeout": 2}}
    config["http_tools"] = {name: {"url": f"{services.url}/write"} for name in config["tools"]}
    config["agents"]["bench"]["tools"] = ["*"]
    folder.mkdir()
    (folder / "stanchion.yaml").write_text(json.dumps(config))
    errands, open_errands = Errands(config), set()
    kinds = (errands.write, errands.approved_write, errands.released_call)
    async with asyncio.TaskGroup() as group:
        for _ in range(kills):
            async with _serving(folder, core, errands) as process:
                end = asyncio.create_task(asyncio.sleep(random.uniform(*_LIFE)))
                while not (await asyncio.wait([end], timeout=0.02))[0]:
                    open_errands = {task for task in open_errands if not task.done()}
                    if len(open_errands) < _OPEN_ERRANDS:
                        open_errands.add(group.create_task(random.choice(kinds)()))
                process.kill()
        async with _serving(folder, core, errands), asyncio.timeout(_TIME_TO_FINISH):
            await asyncio.gather(*open_errands)
            counts = await _judge(errands, services.writes)
            logs = [file.read_text() for file in folder.glob("state/audit/*.jsonl")]
            counts["approvals given back"] = sum(log.count('"returned"') for log in logs)
            counts["broken audit logs"] = await asyncio.to_thread(_verify, folder)
    return Counter({"kills": kills, **counts})


@asynccontextmanager
async def _serving(folder, core, errands):
    port, log = int(errands.url.rpartition(":")[2]), folder / "log"
    serve = running((*STANCHION, "serve"), port, log, core=core, env=SECRET, cwd=folder)
    stack = ExitStack()
    try:
        process = await asyncio.to_thread(stack.enter_context, serve)
        while "is ready" not in log.read_text():
            require(process.poll() is None, f"the gateway starts again:\n{log.read_text()}")
            await asyncio.sleep(0.02)
        errands.up.set()
        yield process
    finally:
        errands.up.clear()
        await asyncio.to_thread(stack.close)


async def _judge(errands, writes):
    told = errands.told
    runs = {"ok": (1,), "failed": (0,), "unknown": (0, 1)}
    lost = 0
    for id, status in errands.approved.items():
        hold = await errands.hold(id)
        lost += hold.get("status") != status or len(hold["approvals"]) != 1
    return {
        **{f"writes {status}": count for status, count in sorted(Counter(told.values()).items())},
        "writes unknown that had run": sum(writes[o] for o in told if told[o] == "unknown"),
        "writes repeated": sum(writes[order] > 1 for order in told),
        "outcomes untrue": sum(writes[o] not in runs.get(told[o], ()) for o in told),
        "approvals": len(errands.approved),
        "approvals lost": lost,
        **errands.counts,
    }


def _verify(folder):
    command = (*STANCHION, "audit", "verify")
    return subprocess.run(command, cwd=folder, env=os.environ | SECRET, check=False).returncode
