"""A real gateway with people of every role, and the ways in which holds come to them."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from uuid import uuid4

import httpx2

from stanchion.actions.action import Action
from stanchion.actions.book import Actions
from stanchion.core.ids import new_id
from support.gateway import GatewayProcess
from support.model import ModelServer, Say, ToolCall
from support.redis import free_port
from support.state import Fleet
from support.tools import ToolService

EMAIL = "mara.lindqvist@example.com"
END_USER = "customer-2291"
PEOPLE = {
    "ana": {},
    "ben": {},
    "root": {"role": "admin"},
    "viewer": {"role": "viewer"},
    "refunds": {"agents": ["support"], "tools": ["refund"]},
    "outsider": {"agents": ["other"]},
}
TOOLS = {
    "refund": {"compensate": "recharge"},
    "recharge": {},
    "send_email": {"destinations": ["to"]},
    "wire_money": {"risk": "critical"},
    "register": {"approval": "never"},
    "lookup": {"risk": "read"},
}


def token(name):
    return f"the-secret-token-of-{name}"


@contextmanager
def open_desk(folder, *, admin=(), env=None, **more):
    admin = {"listen": f"127.0.0.1:{free_port()}", **dict(admin)}
    with (
        ModelServer() as model,
        ToolService() as service,
        GatewayProcess(folder, _settings(model, service, admin=admin, **more), env=env) as gateway,
        httpx2.Client(base_url=gateway.admin_url, timeout=30, trust_env=False) as http,
    ):
        yield Desk(gateway, model, service, http)


def _settings(model, service, **more):
    agents = {name: {"key": token(name), "tools": [*TOOLS]} for name in ("support", "other")}
    agents["support"]["user"] = {"header": "x-user", "required": False}
    agents["other"]["budget"] = {"session_steps": 1, "day_usd": 5}
    return {
        "models": {"m": {"base_url": model.openai_url, "price": {"input": 100, "output": 100}}},
        "http_tools": {name: service.tool(name) for name in TOOLS},
        "tools": TOOLS,
        "agents": agents,
        "approvers": {name: {"token": token(name), **role} for name, role in PEOPLE.items()},
        "holds": {"wait": 0, "tool_wait": 0},
        **more,
    }


class Desk:
    def __init__(self, gateway, model, service, http):
        self.gateway, self.model, self.service, self.http = gateway, model, service, http
        self.url = gateway.admin_url

    def get(self, path, who="ana", **query):
        return self.http.get(f"/api/{path}", params=query, headers=_bearer(who))

    def post(self, path, who="ana", **body):
        return self.http.post(f"/api/{path}", json=body or None, headers=_bearer(who))

    def show(self, id, who="ana"):
        return self.get(f"holds/{id}", who).raise_for_status().json()

    def audited(self):
        """The event and actor of every admin command in the audit log."""
        files = (self.gateway.folder / "state" / "audit").glob("*.jsonl")
        lines = (line for file in files for line in file.read_bytes().split(b"\n")[:-1])
        return {
            (r["event"], r["actor"]) for r in map(json.loads, lines) if r.get("kind") == "admin"
        }

    def call(self, tool, agent="support", session=None, **arguments):
        """A call at the tool door."""
        return self._as_agent(agent, session, f"/tools/{tool}", arguments)

    def chat(self, text, *calls, agent="support", session=None):
        """A request at the model door, which the model answers with these calls."""
        self.model.default = Say("On it.", calls=[ToolCall(*call) for call in calls])
        tools = [{"type": "function", "function": {"name": name}} for name in TOOLS]
        body = {"model": "m", "messages": [{"role": "user", "content": text}], "tools": tools}
        return self._as_agent(agent, session, "/v1/chat/completions", body)

    def hold(self, tool="refund", **call):
        """A call that the gateway will run once it is approved."""
        answer = self.call(tool, **{"order": uuid4().hex, **call})
        assert answer.status_code == 202, answer.text
        return answer.json()["hold"]

    def propose(self, text, tool, arguments):
        """A model's call that the agent will run once it is approved."""
        session = new_id("chat")
        self.chat(text, (tool, arguments), session=session).raise_for_status()
        holds = self.get("holds").json()["holds"]
        return next(hold for hold in holds if hold["session"] == session)

    def plant(self, **fields):
        """Store an action as another worker would."""
        now = time.time()
        usual = {"id": new_id("hold"), "door": "model", "agent": "support", "session": new_id("s")}
        action = Action(**{**usual, "created": now, "expires": now + 600, **fields})

        async def store():
            async with Fleet(self.gateway.folder) as fleet:
                _, *parts = await fleet.worker()
                await Actions(*parts, retention=600).hold(action)

        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, store()).result()
        return action.id

    def _as_agent(self, agent, session, path, body):
        headers = {"x-stanchion-session": session or new_id("chat"), "x-user": END_USER}
        return self.http.post(self.gateway.url + path, json=body, headers=headers | _bearer(agent))


def _bearer(name):
    return {"authorization": f"Bearer {token(name)}"}
