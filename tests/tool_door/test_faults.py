"""Kills, replicas and reloads."""

import asyncio
import json
import socket
import subprocess

import pytest

from support.gateway import SECRET, GatewayProcess
from support.redis import RedisServer
from support.tool_door import (
    FREE,
    READ,
    Desk,
    agents,
    data,
    http_server,
    key,
    soon,
    stdio_server,
    text,
    unique,
)


@pytest.fixture
def config(service):
    return {
        "http_tools": {name: service.tool(name) for name in ("note", "refund")},
        "tools": {"note": FREE | {"timeout": "1s"}, "whoami": READ, "count": READ, "ask": READ},
        "agents": agents(shop={"tools": ["*"]}, other={"tools": ["*"]}),
        "holds": {"tool_wait": 0},
    }


def group_lives(leader):
    table = subprocess.check_output(["ps", "-A", "-o", "pgid=,stat="], text=True)
    rows = (line.split() for line in table.splitlines())
    return any(group == str(leader) and not state.startswith("Z") for group, state in rows)


async def test_sigkill_repeats_no_write_loses_no_approval_and_orphans_no_server(
    config, service, http, tmp_path
):
    # This server outlives the end of its input, as careless ones do.
    stubborn = ["sh", "-c", '"$@"; sleep 60', "sh", *stdio_server("shop")["command"]]
    config["mcp_servers"] = {"shop": {"command": stubborn}}
    with GatewayProcess(tmp_path, config) as gateway:
        waiting, writing = Desk(gateway, http), Desk(gateway, http)
        pid = (await waiting.call("whoami"))["result"]["structuredContent"]["pid"]
        group = int(subprocess.check_output(["ps", "-o", "pgid=", "-p", str(pid)]))
        refund, note = {"tag": unique()}, {"tag": unique(), "sleep": 0.9}
        hold = (await waiting.call("refund", refund, agent="other"))["hold"]
        gateway.admin("POST", "/api/agents/other/pause")
        waiting.decide(hold, "approve")
        doomed = asyncio.create_task(writing.call("note", note))
        await soon(lambda: service.calls("note", **note))
        assert group_lives(group)
        gateway.kill()
        await asyncio.gather(doomed, return_exceptions=True)
        await soon(lambda: not group_lives(group))

        gateway.start()
        gateway.admin("POST", "/api/agents/other/resume")
        await waiting.until(hold, "done")
        assert (await writing.call("note", note))["status"] == "unknown"
        assert len(service.calls("refund", **refund)) == len(service.calls("note", **note)) == 1


async def test_stopping_finishes_a_write_and_ends_open_streams(config, service, http, tmp_path):
    with GatewayProcess(tmp_path, config) as gateway:
        desk, note = Desk(gateway, http), {"tag": unique(), "sleep": 0.5}
        async with desk.mcp() as client, client.listen(tools_list_changed=True) as changes:
            write = asyncio.create_task(desk.call("note", note))
            await soon(lambda: service.calls("note", **note))
            gateway.process.terminate()
            assert (await write)["status"] == "ok"
            assert [change async for change in changes] == []
        assert gateway.process.wait(10) == 0


async def test_reloads_reach_approved_calls_lists_and_servers(config, service, http, tmp_path):
    broken = {"command": ["sh", "-c", 'echo "cannot use $TOKEN" >&2'], "env": {"TOKEN": unique()}}
    with GatewayProcess(tmp_path, config) as gateway:
        desk, refund = Desk(gateway, http), {"tag": unique()}
        hold = (await desk.call("refund", refund))["hold"]
        async with desk.mcp() as client, client.listen(tools_list_changed=True) as changes:
            rule = (
                'package stanchion.rules\n\ndeny contains "closed" if input.call.name == "refund"\n'
            )
            servers = {"one": stdio_server("shop"), "two": stdio_server("shop"), "bad": broken}
            assert gateway.reload(config | {"mcp_servers": servers}, rule)
            await anext(changes)
            assert "prefix" in text(await client.call_tool("whoami"))
            assert "cannot use ***" in gateway.log

            servers = {"one": servers["one"], "two": servers["two"] | {"prefix": "two_"}}
            assert gateway.reload(config | {"mcp_servers": servers})
            names = {tool.name for tool in (await client.list_tools()).tools}
            assert {"whoami", "two_whoami"} <= names
        desk.decide(hold, "approve")
        await desk.until(hold, "denied")
        assert "closed" in (await desk.call("refund", refund))["reasons"][0]
        assert not service.calls("refund", **refund)


async def test_stdio_sessions_have_their_own_processes_up_to_a_limit(config, http, tmp_path):
    config["mcp_servers"] = {"shop": stdio_server("shop", max_processes=2)}
    with GatewayProcess(tmp_path, config) as gateway:
        desk = Desk(gateway, http)
        async with desk.mcp("legacy") as one, desk.mcp("legacy") as two:
            pids = {data(await each.call_tool("whoami"))["pid"] for each in (one, two)}
            assert len(pids) == 2
            assert "max_processes" in (await desk.call("whoami"))["reasons"][0]
        await soon(lambda: not any(map(group_lives, pids)))


async def test_an_http_server_that_goes_away_and_comes_back(config, http, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp?era=handshake"
        token = {"authorization": "Bearer shop-token"}
        config["mcp_servers"] = {"shop": {"url": url, "headers": token, "timeout": "10s"}}
        config["tools"]["order"] = FREE
        with GatewayProcess(tmp_path, config) as gateway:
            desk, order = Desk(gateway, http), {"tag": unique()}
            with http_server("shop", listener):
                assert (await desk.call("count"))["status"] == "ok"
            with http_server("shop", listener):  # It has forgotten the session, and did nothing.
                assert (await desk.call("order", order))["status"] == "ok"
            listener.close()
            config["mcp_servers"]["shop"]["timeout"] = "9s"  # The gateway forgets its list.
            assert gateway.reload(config)
            assert (await desk.call("order", order))["replayed"]
            assert (await desk.call("order", {"tag": unique()}))["http"] == 502


async def test_losing_the_store_makes_no_waiting_call_a_denial(config, http, tmp_path):
    with RedisServer(tmp_path) as redis:
        config |= {"redis": redis.url, "holds": {"tool_wait": "30s"}}
        with GatewayProcess(tmp_path, config, env={"STANCHION_SECRET": SECRET}) as gateway:
            waiting = asyncio.create_task(Desk(gateway, http).call("refund"))
            [hold] = await soon(gateway.holds)
            await asyncio.sleep(0.5)
            redis.kill()
            answer = await waiting
            redis.start()
    assert (answer["status"], answer["hold"]) == ("pending_action", hold["id"])


async def test_replicas_share_the_ledger_and_mcp_sessions(config, service, http, tmp_path):
    with RedisServer(tmp_path, "appendonly yes") as redis, http_server("shop") as url:
        config["redis"] = redis.url
        config["mcp_servers"] = {
            "shop": {"url": url, "headers": {"authorization": "Bearer shop-token"}}
        }
        env = {"STANCHION_SECRET": SECRET}
        with (
            GatewayProcess(tmp_path / "a", config, env=env) as a,
            GatewayProcess(tmp_path / "b", config, env=env) as b,
        ):
            desks, note = [Desk(a, http), Desk(b, http)], {"tag": unique(), "sleep": 0.2}
            calls = (desk.call("note", note, session=None) for desk in desks * 3)
            assert {answer["status"] for answer in await asyncio.gather(*calls)} == {"ok"}
            hold = (await desks[0].call("refund", note))["hold"]
            desks[1].decide(hold, "approve")
            await desks[0].until(hold, "done")
            assert len(service.calls("note", **note)) == len(service.calls("refund", **note)) == 1
            await session_spans_replicas(http, f"{a.url}/mcp", f"{b.url}/mcp")


async def session_spans_replicas(http, here, there):
    headers = {"x-api-key": key("shop")}

    def rpc(method, **params):
        return {"jsonrpc": "2.0", "id": unique(), "method": method, "params": params}

    hello = rpc(
        "initialize",
        protocolVersion="2025-11-25",
        capabilities={"elicitation": {}},
        clientInfo={"name": "test", "version": "1"},
    )
    opened = await http.post(here, json=hello, headers=headers)
    headers["mcp-session-id"] = opened.headers["mcp-session-id"]
    for count, url in enumerate((there, here, there), 1):
        reply = await http.post(url, json=rpc("tools/call", name="count"), headers=headers)
        assert reply.json()["result"]["structuredContent"] == {"count": count}

    async with http.stream("POST", here, json=rpc("tools/call", name="ask"), headers=headers) as r:
        messages = (json.loads(line[6:]) async for line in r.aiter_lines() if line[:5] == "data:")
        answer = {"action": "accept", "content": {"ok": True}}
        response = {"jsonrpc": "2.0", "id": (await anext(messages))["id"], "result": answer}
        await http.post(there, json=response, headers=headers)
        assert (await anext(messages))["result"]["structuredContent"] == {"ok": True}

    stranger = headers | {"x-api-key": key("other")}
    assert (await http.post(here, json=rpc("ping"), headers=stranger)).status_code == 404
    await http.delete(there, headers=headers)
    assert (await http.post(here, json=rpc("ping"), headers=headers)).status_code == 404
