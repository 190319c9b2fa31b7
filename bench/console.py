"""How fast the console's pages answer with a long history: `python -m bench.console`.

Records a month of traffic, starts `stanchion serve` on it, and times every request that a page
makes. Exits 1 if the slowest answer to any of them took more than 200 ms. Needs Linux.
"""

import asyncio
import json
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import click
import httpx2

from stanchion.actions.action import Action
from stanchion.actions.book import Actions
from stanchion.config.load import load_config
from stanchion.core.usage import Usage
from stanchion.record.record import CallRecord, Detail, Excerpt, Outcome, Record
from stanchion.record.recorder import open_recorder
from stanchion.state.open import open_keys, open_store

GOAL_MS = 200
ROUNDS = 20
HOLDS = 200
MONTH = 29 * 86400
TOKEN = "bench-approver-token"
AGENTS = [f"agent-{n}" for n in range(10)]
TOOLS = [f"tool_{n}" for n in range(20)]
PAGES = {
    "Console": ["/"],
    "Approvals": ["/api/queue", "/api/queue?decided=true", "/api/holds/act_0"],
    "Sessions": [
        "/api/sessions",
        "/api/sessions?agent=agent-3&only=refused",
        "/api/sessions?q=ses_1",
        "/api/sessions?q=tool_7",
        "/api/sessions?q=tool_7&only=loop",
        "/api/sessions?q=nothing",
        "/api/sample",
    ],
    "Timeline": ["/api/sessions/ses_500", "/api/sessions/ses_1"],
    "Overview": ["/api/agents", *(f"/api/stats?window={w}" for w in ("1h", "24h", "7d", "30d"))],
    "Policy": ["/api/policy"],
}


def traffic(count: int) -> Iterator[Record]:
    """Sessions of 1 to 20 requests; one in 500 has 500."""
    chance, now, made = random.Random(0), time.time(), 0
    for session in range(1, count):
        agent = chance.choice(AGENTS)
        for _ in range(chance.randint(1, 20) if session % 500 else 500):
            made += 1
            tool = chance.choice(TOOLS)
            verdict = chance.choices(("allow", "hold", "deny"), (94, 4, 2))[0]
            looping = verdict == "deny" and chance.random() < 0.1
            yield Record(
                id=f"req_{made:012}",
                time=now - MONTH * (1 - made / count),
                kind="model",
                event="/v1/chat/completions",
                agent=agent,
                session=f"ses_{session}",
                status=200,
                verdict=verdict,
                model="gpt-4o-mini",
                pii={"EMAIL_ADDRESS": 1} if chance.random() < 0.1 else {},
                calls=[CallRecord(tool, verdict, rules=("loop",) if looping else ())],
                outcomes=[Outcome(tool, "ok" if chance.random() < 0.95 else "failed")],
                usage=Usage(input=1200, output=80),
                cost_usd=0.0002,
                duration=0.8,
                trace_id=f"{session:032x}",
                detail=Detail([Excerpt("user", "Where is my order? " * 10)]),
            )


async def seed(file: Path, count: int) -> None:
    config = load_config(file)
    store = await open_store(config)
    keys = await open_keys(config, store)
    recorder = await open_recorder(config, store, keys)
    for made, record in enumerate(islice(traffic(count), count)):
        recorder.write(record)
        if made % 5000 == 0:
            await recorder.flush()
    actions, now = Actions(store, keys, recorder, MONTH), time.time()
    for n in range(HOLDS):
        await actions.hold(
            Action(
                id=f"act_{n}",
                door="model",
                agent=AGENTS[0],
                session="ses_held",
                tool=TOOLS[0],
                arguments={"n": n, "body": "Dear customer, " * 60},
                created=now,
                expires=now + MONTH,
            )
        )
    await recorder.close()
    await store.close()


def configure(file: Path) -> str:
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        agents, admin = (f"127.0.0.1:{s.getsockname()[1]}" for s in (a, b))
    settings = {
        "listen": agents,
        "admin": {"listen": admin},
        "models": {"gpt-4o-mini": {"base_url": "http://127.0.0.1:1/never-asked"}},
        "agents": {name: {"key": f"bench-key-of-{name}", "tools": TOOLS} for name in AGENTS},
        "approvers": {"desk": {"token": TOKEN}},
    }
    file.write_text(json.dumps(settings))
    return f"http://{admin}"


def cpu_ms(pid: int) -> float:
    """What the gateway has used so far. Unlike the time taken, other programs do not change it."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) * 1000 / os.sysconf("SC_CLK_TCK")


def measure(url: str, pid: int) -> float:
    headers = {"authorization": f"Bearer {TOKEN}"}
    slowest = 0.0
    with httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as client:
        client.get("/api/me").raise_for_status()
        click.echo(f"{'Page':10} {'Request':42} {'median':>9} {'slowest':>9} {'CPU':>9}")
        for page, paths in PAGES.items():
            for path in paths:
                before = cpu_ms(pid)
                answers = [client.get(path).raise_for_status() for _ in range(ROUNDS)]
                ms = [answer.elapsed.total_seconds() * 1000 for answer in answers]
                figures = (statistics.median(ms), max(ms), (cpu_ms(pid) - before) / ROUNDS)
                click.echo(f"{page:10} {path:42}" + "".join(f"{n:7.0f} ms" for n in figures))
                slowest = max(slowest, *ms)
    return slowest


@click.command(help=__doc__)
@click.option("--records", default=1_000_000, show_default=True, type=click.IntRange(10_000))
@click.option("--keep", type=click.Path(path_type=Path), help="Keep the history here, to reuse it.")
def main(records: int, keep: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        file = folder / "stanchion.yaml"
        url = configure(file)
        if not (folder / "state").exists():
            asyncio.run(seed(file, records))
        command = [Path(sys.executable).with_name("stanchion"), "serve", "-c", file]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as gateway:
            try:
                if not any("is ready" in line for line in gateway.stdout or ()):
                    raise click.ClickException("The gateway did not start.")
                slowest = measure(url, gateway.pid)
            finally:
                gateway.terminate()
    sys.exit(slowest > GOAL_MS)


if __name__ == "__main__":
    main()
