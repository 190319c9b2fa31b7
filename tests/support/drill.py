"""A gateway with a model, a tool service and either store, for faults to strike."""

import json
import re
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support.gateway import KEY, SECRET, GatewayProcess, eventually, models_at
from support.model import ModelServer, Say, ToolCall
from support.redis import RedisServer
from support.tool_door import unique
from support.tools import ToolService

CHAT = "/v1/chat/completions"
STORES = ("sqlite", "redis")
_STOPS = Path(__file__).parents[1] / "drills" / "stops"


def chat(text="Hello", **settings):
    return {"model": "m", "messages": [{"role": "user", "content": text}], **settings}


def order(**arguments):
    return {"order": unique(), **arguments}


def _as_told(seen):
    """Proposes a refund for each order in a JSON list."""
    text = seen.said[0]
    return Say(calls=[ToolCall("refund", o) for o in json.loads(text)]) if text[0] == "[" else "OK"


class Drill(GatewayProcess):
    """`note` is a write that needs no approval, and `refund` is one that does."""

    def __init__(self, folder, model, service, redis, changes, *, stops=False, args=()):
        self.model, self.service, self.redis = model, service, redis
        config = {
            "models": models_at(model),
            "http_tools": {name: service.tool(name) for name in ("note", "refund")},
            "tools": {"note": {"approval": "never", "timeout": 4}, "refund": {"timeout": 4}},
            "agents": {"shop": {"key": KEY, "tools": ["*"], "budget": {"day_usd": 100}}},
            "holds": {"wait": 0, "tool_wait": 0},
            **changes,
        }
        env = {"PYTHONPATH": str(_STOPS), "STOPS": str(folder)} if stops else {}
        if redis:
            config["redis"], env["STANCHION_SECRET"] = redis.url, SECRET
        super().__init__(folder, config, env=env, args=args)

    def propose(self, *orders, **options):
        tools = [{"type": "function", "function": {"name": "refund"}}]
        body = chat(json.dumps(orders), tools=tools)
        return self.post(CHAT, body, headers={"x-stanchion-session": orders[0]["order"]}, **options)

    def call(self, tool, arguments):
        headers = {"x-stanchion-session": arguments["order"]}
        return self.post(f"/tools/{tool}", arguments, headers=headers)

    def outcome(self, tool, arguments):
        """How a write ends, and how often the service got it."""
        eventually(lambda: self.call(tool, arguments).status_code != 202, 60)
        return self.call(tool, arguments).json()["status"], self.runs(tool, arguments)

    def runs(self, tool, arguments):
        return len(self.service.calls(tool, **arguments))

    def status(self, hold):
        return self.admin("GET", f"/api/holds/{hold}").json()["status"]

    def halted(self, arguments):
        """The file whose deletion lets a call go on from its `stop`."""
        sign = self.folder / arguments["order"]
        eventually(sign.exists, message=f"{arguments} did not get there")
        return sign

    def ready(self):
        return self.request("GET", "/readyz").status_code == 200

    def records(self):
        files = sorted((self.folder / "state" / "audit").glob("*.jsonl"))
        lines = (line for file in files for line in file.read_text().splitlines(keepends=True))
        return [json.loads(line) for line in lines if line.endswith("\n")]

    def verify(self):
        verified = self.cli("audit", "verify")
        assert verified.returncode == 0, verified.stdout + verified.stderr


@contextmanager
def drill(folder, store="sqlite", changes=None, **options):
    with ExitStack() as stack:
        model, service = map(stack.enter_context, (ModelServer(_as_told), ToolService()))
        server = store == "redis" and RedisServer(folder, "appendonly yes", "appendfsync always")
        redis = server and stack.enter_context(server)
        yield stack.enter_context(Drill(folder, model, service, redis, changes or {}, **options))


def holds_in(reply):
    return re.findall(r"hold_\w+", reply.text)


def released_in(reply):
    calls = reply.json()["choices"][0]["message"].get("tool_calls") or ()
    return [json.loads(call["function"]["arguments"]) for call in calls]


def _processes():
    table = subprocess.check_output(["ps", "-Aww", "-o", "pid=,ppid=,stat=,args="], text=True)
    rows = (line.split(None, 3) for line in table.splitlines())
    return [(int(pid), int(parent), args) for pid, parent, state, args in rows if state[0] != "Z"]


def descendants(pid, table=None):
    """The command line of each, by its id."""
    table, found = table or _processes(), {}
    for child, parent, args in table:
        if parent == pid:
            found |= {child: args, **descendants(child, table)}
    return found


def all_gone(pids):
    return eventually(lambda: not {row[0] for row in _processes()} & set(pids), 30, "orphans")
