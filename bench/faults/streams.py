"""Streams that are all open at once on one worker, and all end whole."""

import asyncio
import json

from bench.faults.common import CHAT, Client, chat, require, tag
from bench.rig import configuration, gateway, megabytes, table
from stanchion.demo.model_server import ModelServer
from stanchion.demo.script import Say

_TEXT = "The parcel left the warehouse this morning and should reach you by the weekend. " * 3
_OPENING_AT_ONCE = 100


async def run(folder, scale):
    count, client = round(2000 * scale), Client()
    slow = Say(_TEXT, piece=12, pause=2 * scale)
    opening, open_now, most_open = asyncio.Semaphore(_OPENING_AT_ONCE), 0, 0

    async def read(url):
        nonlocal open_now, most_open
        request = client.request(url, chat(tag(), stream=True)).streamed_read_buffer_limit(0)
        await opening.acquire()
        async with request.build_streamed() as response:
            opening.release()
            open_now += 1
            most_open = max(most_open, open_now)
            body = await response.text()
            open_now -= 1
        events = [json.loads(line[6:]) for line in body.splitlines() if line.startswith("data: {")]
        deltas = [choice["delta"] for event in events for choice in event.get("choices", ())]
        return "".join(delta.get("content") or "" for delta in deltas)

    with ModelServer(slow) as model, gateway(folder, configuration(model.url)) as process:
        before = peak = megabytes(process.pid)
        reading = asyncio.gather(*(read(process.url + CHAT) for _ in range(count)))
        while not (await asyncio.wait([reading], timeout=1))[0]:
            peak = max(peak, megabytes(process.pid))
    whole = reading.result().count(_TEXT)
    table(
        ("Open at once", "Ended whole", "MB before", "MB at the peak", "KB a stream"),
        [(most_open, whole, before, peak, (peak - before) * 1024 / count)],
    )
    require(most_open == count, "all streams were open at once")
    require(whole == count, "every stream ended with its whole text")
