"""Stanchion with every default guard, beside Portkey and LiteLLM."""

import statistics
from contextlib import ExitStack

from bench.rig import configuration, gateway, megabytes, table
from bench.speed import peers
from bench.speed.load import Client, Target, load, median_of, throughput
from bench.speed.texts import fresh
from bench.speed.upstream import CHUNKS, small_server
from bench.speed.workloads import agent_turn, chat

_CONNECTIONS = 16
_LOADS = (32, 32, 32, 8)  # connections; only LiteLLM is faster with fewer
_ROUNDS = 5
_WARM_UP = 10  # seconds; Node takes most of them to reach its full speed
_WARM_UP_AGAIN = 4  # and it slows down again while the others run


def peers_part(folder, upstream, seconds):
    peers.install()
    header = ("One core", "Chat /s", "Agent turn /s", "Chat p50, p99 ms", "Turn p50, p99 ms", "MB")
    table(header, _compared(folder, upstream, seconds))


def _compared(folder, upstream, seconds):
    with (
        gateway(folder / "peers", configuration(upstream)) as ours,
        peers.portkey(folder, upstream) as (node, portkey),
        peers.litellm(folder, upstream) as (python, litellm),
    ):
        targets = (Target(ours.url), portkey, litellm, litellm)
        rates = [
            *zip(*(_in_turns(targets, w, seconds) for w in (chat(), agent_turn())), strict=True)
        ]
        names = ("Stanchion, every guard", f"Portkey {peers.PORTKEY}, no guards")
        for name, process, target, own in zip(names, (ours, node), targets, rates, strict=False):
            yield name, *own, *_added(target, own, upstream, seconds), megabytes(process.pid)
        yield f"LiteLLM {peers.LITELLM}, no guards", *rates[2], "", "", megabytes(python.pid)
        yield "The same, at 8 connections", *rates[3], "", "", ""
    with (
        peers.presidio_server(folder) as (presidio, url),
        peers.litellm(folder, upstream, url) as (process, target),
        Client(target) as client,
    ):
        rates = [
            1000
            / median_of(times, lambda w=w: client.post(w.path, w.with_text(fresh(w.text, w.size))))
            for w, times in ((chat(), 40), (agent_turn(), 3))
        ]
        memory = megabytes(process.pid) + megabytes(presidio.pid)
        yield "LiteLLM with Presidio, one connection", *rates, "", "", memory


def _in_turns(targets, workload, seconds):
    """Each one's median over several rounds, since a shared machine's speed drifts."""

    def each(warm_up):
        pairs = zip(targets, _LOADS, strict=True)
        return [throughput(target, workload, seconds, count, warm_up) for target, count in pairs]

    rounds = [each(_WARM_UP_AGAIN if number else _WARM_UP) for number in range(_ROUNDS)]
    return [statistics.median(rates) for rates in zip(*rounds, strict=True)]


def _added(target, rates, upstream, seconds):
    added = []
    for workload, rate in zip((chat(), agent_turn()), rates, strict=True):
        # Half of what this gateway can do, with the time of the upstream alone taken off.
        pace = {"connections": _CONNECTIONS, "pause": max(1, 2000 * _CONNECTIONS / rate - 1)}
        through = load(target, workload, seconds, **pace)
        alone = load(Target(upstream), workload, 1, **pace)
        added.append(f"{through.p50 - alone.p50:.1f}, {through.p99 - alone.p99:.1f}")
    return added


def streams_part(folder, upstream, seconds):
    peers.install()
    table(("Streams", "Chunks /s", "First token, added ms"), _streamed(folder, upstream, seconds))


def _streamed(folder, upstream, seconds):
    workload = chat(stream=True)

    def stanchion(stack, url):
        return Target(stack.enter_context(gateway(folder / "streams", configuration(url))).url)

    def portkey(stack, url):
        return stack.enter_context(peers.portkey(folder, url, "portkey-streams"))[1]

    def first_token(target):
        with Client(target) as client:
            body = lambda: workload.with_text(fresh("english", 500))  # noqa: E731
            return median_of(100, lambda: client.post(workload.path, body(), until=b"Hello"))

    with small_server(folder) as paced:
        alone = first_token(Target(paced))
        for name, start in (("Stanchion", stanchion), ("Portkey", portkey)):
            with ExitStack() as stack:
                target = start(stack, f"{upstream}/streaming")
                rate = throughput(target, workload, seconds, warm_up=_WARM_UP)
            with ExitStack() as stack:
                yield name, rate * CHUNKS, first_token(start(stack, paced)) - alone
