"""Each way in, and each way to store and export."""

import json

from bench.rig import DRIVER, configuration, free_port, gateway, running, table
from bench.speed.load import Client, Target, median_of, throughput
from bench.speed.texts import fresh
from bench.speed.upstream import small_server
from bench.speed.workloads import NEW, Workload, agent_turn, chat

_REVISION = "2026-07-28"


def doors_part(folder, upstream, seconds):
    table(("Door", "Small /s", "Agent turn /s"), _doors(folder, upstream, seconds))
    table(("One call at a time", "Added ms"), _tool_calls(folder, upstream))


def _doors(folder, upstream, seconds):
    config = configuration(upstream)
    ours = config["models"]["gpt-4o-mini"]
    config["models"]["calling"] = ours | {"base_url": f"{upstream}/calling/v1"}
    config["http_tools"] = {
        name: {"url": f"{upstream}/tool"} for name in ("read_order", "write_note")
    }

    def rates(*workloads):
        measured = [throughput(Target(process.url), workload, seconds) for workload in workloads]
        return [*measured, ""][:2]

    with gateway(folder / "doors", config) as process:
        for api in ("chat", "responses", "messages"):
            yield api.title(), *rates(chat(api), agent_turn(api))
        yield "Chat, results in everyday prose", "", rates(agent_turn(text="english"))[0]
        yield "Chat in Chinese", *rates(chat(text="chinese"), agent_turn(text="chinese"))
        yield "Chat on source code", *rates(chat(text="code"), agent_turn(text="code"))
        turn = agent_turn()
        calling = {"model": "calling", "tools": turn.body["tools"]}
        yield (
            "Chat, the reply is a tool call",
            *rates(chat(**calling), turn._replace(body=turn.body | calling)),
        )
        embedding = Workload(
            "/v1/embeddings", {"model": "gpt-4o-mini", "input": NEW}, "english", 500
        )
        yield "Embeddings", *rates(embedding)
        for name, tool in (("HTTP tool, read", "read_order"), ("HTTP tool, write", "write_note")):
            yield name, *rates(Workload(f"/tools/{tool}", {"query": NEW}, "english", 100))
    model = {"model": "anthropic/claude-sonnet-4-5", "api_base": upstream, "api_key": "a-key"}
    config = configuration(
        upstream, models={"gpt-4o-mini": {"litellm": model, "price": ours["price"]}}
    )
    with gateway(folder / "translated", config) as process:
        yield "Chat to Anthropic, through LiteLLM", *rates(chat(), agent_turn())


def _tool_calls(folder, upstream):
    meta = {"protocolVersion": _REVISION, "clientCapabilities": {}}
    headers = {
        "accept": "application/json, text/event-stream",
        "mcp-protocol-version": _REVISION,
        "mcp-method": "tools/call",
        "mcp-name": "read_page",
    }

    def mcp(client):
        params = {"name": "read_page", "arguments": {"query": fresh("manual", 20)}}
        params["_meta"] = {f"io.modelcontextprotocol/{name}": meta[name] for name in meta}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        return client.post("/mcp", json.dumps(call), headers)

    def took(url, call):
        with Client(Target(url)) as client:
            return median_of(500, lambda: call(client))

    with small_server(folder) as server:
        config = configuration(upstream, mcp_servers={"pages": {"url": f"{server}/mcp"}})
        with gateway(folder / "mcp", config) as process:
            yield "MCP read, 300 new bytes back", took(process.url, mcp) - took(server, mcp)


def stores_part(folder, upstream, seconds):
    header = ("Set-up", "Chat /s", "Agent turn /s", "Share of the default")
    table(header, _set_ups(folder, upstream, seconds))


def _set_ups(folder, upstream, seconds):
    def rates(name, env=None, **changes):
        with gateway(folder / name, configuration(upstream, **changes), env) as process:
            return [throughput(Target(process.url), w, seconds) for w in (chat(), agent_turn())]

    def shares(measured):
        return ", ".join(f"{rate / best:.0%}" for rate, best in zip(measured, default, strict=True))

    default = rates("default")
    yield "SQLite, no export", *default, ""
    port = free_port()
    redis = ("redis-server", "--bind", "127.0.0.1", "--port", port, "--appendonly", "yes")
    with running(redis, port, folder / "redis.log", core=DRIVER, cwd=folder):
        measured = rates("redis", {"STANCHION_SECRET": "s" * 32}, redis=f"redis://127.0.0.1:{port}")
    yield "Redis, on the other core", *measured, shares(measured)
    measured = rates("otlp", {"OTEL_EXPORTER_OTLP_ENDPOINT": f"{upstream}/otlp"})
    yield "Every trace by OTLP", *measured, shares(measured)
    measured = rates("forgetful", detectors={"histories": 1})
    yield "No room for resent histories", *measured, shares(measured)
