"""Agents and an approver who try again until they have an answer, and the services behind them."""

import asyncio
import json
import random
import re
from collections import Counter

from pyreqwest.exceptions import PyreqwestError

from bench.faults.common import CHAT, Client, chat, require, tag
from bench.rig import TOKEN
from stanchion.demo.model_server import ModelServer
from stanchion.demo.script import Say, ToolCall
from stanchion.doors.http import send_json

_TOOLS = [{"type": "function", "function": {"name": "refund", "parameters": {}}}]


class Services(ModelServer):
    """A model that always proposes a refund, and tools that ignore idempotency keys."""

    def __init__(self):
        super().__init__(lambda seen: Say(calls=[ToolCall("refund", {"order": seen.said[0]})]))
        self.writes = Counter()

    async def __call__(self, scope, receive, send):
        if scope["path"] != "/write":
            await super().__call__(scope, receive, send)
        elif body := (await receive()).get("body"):
            self.writes[json.loads(body)["order"]] += 1
            await asyncio.sleep(random.uniform(0, 0.03))
            await send_json(send, 200, {"written": True})


class Errands:
    def __init__(self, config):
        self.url, self.admin_url = (f"http://{c['listen']}" for c in (config, config["admin"]))
        self.up = asyncio.Event()
        self.counts = Counter()
        self.told = {}  # what the agent last heard of each write
        self.approved = {}  # for each approval, the status in which it must be found
        self._client = Client()

    async def write(self):
        await self._finish_write("write_note", tag())

    async def approved_write(self):
        order = tag()
        _, held = await self._call("refund", order)
        await self._approve(held["hold"])
        status = await self._finish_write("refund", order)
        self.approved[held["hold"]] = "done" if status == "ok" else status

    async def released_call(self):
        order = tag()
        _, hold = await self._ask(order)
        await self._approve(hold)
        cut = set()
        received, _ = await self._ask(order, cut)
        require(received or cut, f"{hold} is released unless a kill cuts off its reply")
        self.counts["calls received" if received else "calls lost while being sent"] += 1
        again, _ = await self._ask(order)
        require(not again, f"{hold} is released once")
        self.approved[hold] = "released"

    async def hold(self, id):
        return (await self._insist(f"{self.admin_url}/api/holds/{id}", key=TOKEN))[1]

    async def _finish_write(self, tool, order):
        while (answer := await self._call(tool, order))[0] == 202:
            await asyncio.sleep(0.05)
        self.told[order] = answer[1]["status"]
        return self.told[order]

    async def _call(self, tool, order):
        return await self._insist(f"{self.url}/tools/{tool}", {"order": order}, session=order)

    async def _ask(self, order, cut=None):
        body = chat(order, tools=_TOOLS)
        _, reply = await self._insist(self.url + CHAT, body, session=order, cut=cut)
        message = reply["choices"][0]["message"]
        hold = re.search(r"hold_\w+", message.get("content") or "")
        return message.get("tool_calls"), hold and hold[0]

    async def _approve(self, hold):
        url = f"{self.admin_url}/api/holds/{hold}/approve"
        status, _ = await self._insist(url, {}, key=TOKEN)
        require(status in (200, 409), f"{hold} outlives a kill")

    async def _insist(self, url, body=None, *, cut=None, **options):
        while True:
            await self.up.wait()
            try:
                status, answer = await self._client.send(url, body, **options)
            except PyreqwestError:
                self.counts["requests cut off"] += 1
                if cut is not None:
                    cut.add(url)
            else:
                if status != 503:
                    return status, answer
            await asyncio.sleep(0.05)
