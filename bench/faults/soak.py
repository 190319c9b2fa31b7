"""Ten minutes at a fixed rate, in which no session and no text comes twice."""

import asyncio
import random
import time
from collections import Counter

from bench.faults.common import CHAT, Client, chat, require, tag
from bench.rig import configuration, gateway, megabytes, table
from bench.speed.texts import fresh
from stanchion.demo.model_server import ModelServer
from stanchion.demo.script import Say, ToolCall

_RATE = 80  # with three new texts each, the largest cache is full after about two minutes
_PERIODS = 10
_MOST_GROWTH = 1.03
_TOOLS = [{"type": "function", "function": {"name": "read_order", "parameters": {}}}]


def _answer(seen):
    calls = [ToolCall("read_order", {"order": tag()})] if random.random() < 0.1 else []
    return Say(fresh("english", 100), calls, piece=50)


def _request():
    body = chat(fresh("english", 400), tools=_TOOLS, stream=random.random() < 0.2)
    body["messages"] += [
        {"role": "assistant", "content": f"I will look for {tag()}."},
        {"role": "user", "content": f"Write to {tag()}@example.com. {fresh('english', 200)}"},
    ]
    return body


async def run(folder, scale):
    client, statuses, room = Client(), Counter(), asyncio.Semaphore(50)

    async def ask(url):
        session = random.choice((tag(), None))
        response = await client.request(url, _request(), session=session).build().send()
        await response.bytes()
        statuses[response.status] += 1
        room.release()

    rows = []
    with ModelServer(_answer) as model, gateway(folder, configuration(model.url)) as process:
        _request()  # The first one makes the corpus.
        started, ticks = time.monotonic(), 0
        async with asyncio.TaskGroup() as requests:
            for period in range(1, _PERIODS + 1):
                sizes = []
                while time.monotonic() < started + 60 * scale * period:
                    for _ in range(_RATE // 10):
                        await room.acquire()
                        requests.create_task(ask(process.url + CHAT))
                    ticks += 1
                    if ticks % 10 == 1:
                        sizes.append(megabytes(process.pid))
                    await asyncio.sleep(max(0, started + ticks / 10 - time.monotonic()))
                rows.append((f"{period * scale:g}", statuses.total(), min(sizes), max(sizes)))
    table(("Minute", "Requests so far", "Least MB", "Most MB"), rows)
    peaks = [row[-1] for row in rows]
    require(statuses.keys() == {200}, f"every request was answered: {dict(statuses)}")
    require(
        max(peaks[-3:]) <= _MOST_GROWTH * max(peaks[:5]),
        "the last three minutes took at most 3% more memory than the first five",
    )
