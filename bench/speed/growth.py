"""Large requests, ten times the input, and the commands."""

import json
import os
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from bench.rig import STANCHION, SUBJECT, TOKEN, configuration, gateway, megabytes, table
from bench.speed.load import Client, Target, median_of
from bench.speed.texts import fresh
from bench.speed.workloads import agent_turn, chat


def large_part(folder, upstream, _seconds):
    header = ("A first request of 1 MB", "Alone, ms", "Small ones beside it: p50 ms", "Slowest ms")
    table(header, _large(folder, upstream))


def _large(folder, upstream):
    big, small = agent_turn(calls=1), chat()
    with (
        gateway(folder / "large", configuration(upstream)) as process,
        Client(Target(process.url)) as first,
        Client(Target(process.url)) as second,
        ThreadPoolExecutor(1) as pool,
    ):
        for text in ("manual", "english", "chinese", "code"):
            bodies = [big.with_text(fresh(text, 1_000_000)) for _ in range(4)]
            alone, beside = statistics.median(first.post(big.path, b) for b in bodies[:3]), []
            sending = pool.submit(first.post, big.path, bodies[3])
            while not sending.done():
                beside.append(second.post(small.path, small.with_text(fresh("english", 500))))
                time.sleep(0.005)
            sending.result()
            yield text.title(), alone, statistics.median(beside), max(beside)


def growth_part(folder, upstream, _seconds):
    table(("One request at a time", "ms", "With ten times as many, ms"), _grown(folder, upstream))
    header = ("A conversation that grows, ms a turn", "At 100 KB", "At 500 KB")
    table(header, _growing(folder, upstream))


def _growing(folder, upstream):
    """Unlike the agent turn, each request has a history that no earlier one had."""

    def turns(client):
        body = agent_turn(calls=165).body
        for message in body["messages"][3::2]:
            message["content"] = fresh("manual", 3000)
        headers = {"x-stanchion-session": os.urandom(8).hex()}
        return [
            client.post(chat().path, json.dumps(body | {"messages": body["messages"][:n]}), headers)
            for n in range(4, len(body["messages"]), 2)
        ]

    for name, room in (("Histories kept", "32MB"), ("No room for them", 1)):
        config = configuration(upstream, detectors={"histories": room})
        with (
            gateway(folder / f"growing{room}", config) as process,
            Client(Target(process.url)) as client,
        ):
            runs = [turns(client) for _ in range(3)]
        spans = (slice(20, 40), slice(-20, None))
        yield name, *(statistics.median(ms for run in runs for ms in run[span]) for span in spans)


def _grown(folder, upstream):
    def took(process, workload):
        with Client(Target(process.url)) as client:
            body = lambda: workload.with_text(fresh(workload.text, workload.size))  # noqa: E731
            return median_of(60, lambda: client.post(workload.path, body()))

    def with_agents(count):
        config = configuration(upstream)
        config["agents"] |= {f"a{n}": {"key": f"the-key-of-agent-{n:09}"} for n in range(1, count)}
        with gateway(folder / f"agents{count}", config) as process:
            return took(process, chat())

    with gateway(folder / "growth", configuration(upstream)) as process:
        yield "30 calls in the history", *(took(process, agent_turn(calls=n)) for n in (30, 300))
        yield "20 tools", *(took(process, agent_turn(calls=1, tools=n)) for n in (20, 200))
    yield "100 agents", with_agents(100), with_agents(1000)


def commands_part(folder, upstream, _seconds):
    table(("Command", "Seconds"), _commands(folder / "commands", upstream))


def _commands(folder, upstream):
    def took(*words, stdin=""):
        command, started = ("taskset", "-c", str(SUBJECT), *STANCHION, *words), time.perf_counter()
        options = {"cwd": folder, "env": os.environ | {"STANCHION_TOKEN": TOKEN}, "text": True}
        subprocess.run(command, input=stdin, stdout=subprocess.DEVNULL, check=True, **options)
        return time.perf_counter() - started

    with gateway(folder, configuration(upstream)) as process:
        yield f"`serve`, until ready ({megabytes(process.pid):.0f} MB with OPA)", process.ready
        with Client(Target(process.url)) as client:
            for _ in range(1000):
                client.post(chat().path, chat().with_text(fresh("english", 500)))
        for words in ("--help", "keys new", "init fresh", "check", "holds list", "pause bench"):
            yield f"`{words}`", took(*words.split())
        yield "`policy test`", took("policy", "test", "-c", "fresh/stanchion.yaml")
        for words in ("audit verify", "policy replay", "policy suggest"):
            yield f"`{words}`, 1,000 requests", took(*words.split())
        for name, size in (("1 KB", 1000), ("1 MB", 1_000_000)):
            yield f"`scan`, {name}", took("scan", stdin=fresh("manual", size))
