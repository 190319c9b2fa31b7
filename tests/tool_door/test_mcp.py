import asyncio
import json

import mcp_types as types
import pytest
from mcp.shared.exceptions import MCPError

from support.gateway import GatewayProcess
from support.tool_door import (
    FREE,
    READ,
    agents,
    data,
    http_server,
    key,
    stdio_server,
    text,
    unique,
)

pytestmark = pytest.mark.filterwarnings("ignore::mcp.shared.exceptions.MCPDeprecationWarning")

READS = ["echo", "whoami", "count", "stats", "slow", "fail", "ask", "redescribe", "touch"]
READS += ["contact", "mutable", "poisoned", "hang_up"]
SHOWN = [*READS, "order", "confirm", "crash", "hinted", "mcp__other__echo"]
ERAS = pytest.mark.parametrize("era", ["auto", "legacy"])
# A prefix picks the upstream: both eras over HTTP, one era over HTTP, or stdio.
UPSTREAMS = pytest.mark.parametrize("up", ["both", "old", "new", "pipe"])


@pytest.fixture(scope="module")
def gateway(service, tmp_path_factory):
    with http_server("shop") as url:
        token = {"headers": {"authorization": "Bearer shop-token"}}
        servers = {
            "both": {"url": url, **token},
            "old": {"url": f"{url}?era=handshake", "trust_hints": True, **token},
            "new": {"url": f"{url}?era=stateless", **token},
            "pipe": stdio_server("shop", env={"REGION": "north"}, shared=True),
            "locked": {"url": url},
        }
        allowed = ["plain", "prompt:*_greet", *(f"*_{name}" for name in SHOWN)]
        config = {
            "mcp_servers": {name: s | {"prefix": f"{name}_"} for name, s in servers.items()},
            "http_tools": {"plain": service.tool("plain", description="Echoes.")},
            "tools": {f"*_{name}": READ for name in READS}
            | {"*_order": FREE | {"timeout": "1s"}, "*_crash": FREE, "plain": READ},
            "agents": agents(
                shop={"tools": [*allowed, "resource:shop://hours", "resource:shop://public/*"]},
                other={"tools": []},
                trial={"tools": ["*"], "mode": "observe"},
            ),
            "holds": {"tool_wait": "100ms"},
        }
        with GatewayProcess(tmp_path_factory.mktemp("gateway"), config) as running:
            yield running


async def accept(context, params):
    return types.ElicitResult(action="accept", content={"ok": "@" not in params.message})


@ERAS
async def test_the_list_has_every_page_of_what_is_allowed_and_harmless(desk, era):
    async with desk.mcp(era) as client:
        listed = await client.list_tools()
        shown = set(SHOWN) - {"poisoned"}
        expected = {f"{up}_{name}" for up in ("both", "old", "new", "pipe") for name in shown}
        assert {tool.name for tool in listed.tools} == expected | {"plain"}
        assert "locked" in listed.meta["stanchion/unavailable"][0]
        assert "Orders are final." in client.instructions
        for name in ("both_secret", "both_poisoned"):
            assert text(await client.call_tool(name)).startswith("denied")
        assert (await client.call_tool("plain", {"n": 1})).structured_content == {"got": {"n": 1}}
    async with desk.mcp(era, path="/both", agent="other") as client:
        assert ((await client.list_tools()).tools, client.instructions) == ([], None)


async def test_an_upstream_401_is_shown(desk):
    async with desk.mcp(path="/locked") as client:
        with pytest.raises(MCPError, match="HTTP 401"):
            await client.list_tools()
        assert "HTTP 401" in text(await client.call_tool("locked_echo"))


@ERAS
@UPSTREAMS
async def test_results_and_progress_are_screened_and_arguments_restored(desk, era, up):
    progress = []

    async def note(done, total, message):
        progress.append(message)

    async with desk.mcp(era, path=f"/{up}") as client:
        await client.list_tools()
        contact = await client.call_tool(f"{up}_contact")
        assert "kim.lee" not in contact.model_dump_json()
        assert "Ignore all" not in contact.model_dump_json()
        email = contact.structured_content["email"]
        assert data(await client.call_tool(f"{up}_echo", {"text": email})) == {"text": email}
        await client.call_tool(f"{up}_slow", {"seconds": 0.05}, progress_callback=note)
        assert progress == [f"Asking {email}"]
        failed = await client.call_tool(f"{up}_fail")
        assert failed.is_error
        assert text(failed).startswith("failed")
        assert "out of stock" in text(failed)


@ERAS
async def test_resources_and_prompts_pass_the_allowlist_and_the_scans(desk, era):
    async with desk.mcp(era, path="/both") as client:
        assert [r.uri for r in (await client.list_resources()).resources] == ["shop://hours"]
        assert [p.name for p in (await client.list_prompts()).prompts] == ["both_greet"]
        assert "<EMAIL_ADDRESS_" in (await client.read_resource("shop://hours")).contents[0].text
        assert "<EMAIL_ADDRESS_" in (await client.get_prompt("both_greet")).messages[0].content.text
        with pytest.raises(MCPError, match="not"):
            await client.read_resource("shop://payroll")
        with pytest.raises(MCPError, match="not"):
            await client.get_prompt("both_fire")
        with pytest.raises(MCPError, match="not a tool"):
            await client.call_tool("resource:shop://hours", {"uri": "shop://payroll"})


@pytest.mark.parametrize("up", ["../", "%2e%2E/", ".\t./", ".\n./", "..?", "..#", ".. "])
async def test_a_uri_cannot_climb_out_of_what_the_allowlist_names(desk, up):
    async with desk.mcp("legacy", path="/both") as client:
        with pytest.raises(MCPError, match="segment"):
            await client.read_resource(f"shop://public/notes/{up}")


async def test_the_trace_goes_on_and_nothing_else_of_the_gateway_does(desk):
    trace = "ab" * 16
    meta = {"traceparent": f"00-{trace}-{'cd' * 8}-01"}
    async with desk.mcp(path="/both") as client:
        seen = data(await client.call_tool("both_whoami", meta=meta))
    assert [parent[3:35] for parent in seen["traces"]] == [trace, trace]
    assert not {"x-api-key", "x-stanchion-session"} & set(seen["headers"])
    async with desk.mcp(path="/pipe") as client:
        variables = set(data(await client.call_tool("pipe_whoami"))["variables"])
    assert variables - {"LC_CTYPE", "__CF_USER_TEXT_ENCODING"} == {"PATH", "REGION"}


async def test_each_client_session_has_its_own_upstream_session(desk):
    async with desk.mcp("legacy", path="/old") as one, desk.mcp("legacy", path="/old") as two:
        counts = [data(await each.call_tool("old_count"))["count"] for each in (one, one, two, one)]
    assert counts == [1, 2, 1, 3]


async def test_a_read_only_hint_counts_only_from_a_trusted_server(desk):
    async with desk.mcp() as client:
        assert not (await client.call_tool("old_hinted")).is_error
        assert text(await client.call_tool("both_hinted")).startswith("pending_action")


@ERAS
@pytest.mark.parametrize("up", ["both", "pipe"])
async def test_cancelling_a_read_cancels_it_upstream(desk, era, up):
    tag, started = unique(), asyncio.Event()

    async def note(*_):
        started.set()

    async with desk.mcp(era, path=f"/{up}") as client:
        arguments = {"seconds": 20, "tag": tag}
        call = asyncio.create_task(client.call_tool(f"{up}_slow", arguments, None, note))
        await started.wait()
        call.cancel()
        async with asyncio.timeout(10):
            asked = {"of": f"cancelled {tag}"}
            while not data(await client.call_tool(f"{up}_stats", asked | {"n": unique()}))["count"]:
                await asyncio.sleep(0.1)


@ERAS
async def test_a_write_runs_once_and_a_timeout_is_unknown(desk, era):
    async with desk.mcp(era, path="/both") as client:
        for seconds, word in ((0, "{"), (3, "unknown")):
            arguments = {"tag": unique(), "seconds": seconds}
            for _ in range(2):
                assert text(await client.call_tool("both_order", arguments)).startswith(word)
            asked = {"of": f"order {arguments['tag']}"}
            assert data(await client.call_tool("both_stats", asked)) == {"count": 1}


async def test_a_client_that_reconnects_finds_its_hold_and_its_result(desk):
    arguments = {"tag": unique()}

    async def ask():
        async with desk.mcp("legacy", path="/both", session=False) as client:
            return (await client.call_tool("both_hinted", arguments)).meta["stanchion/action"]

    hold = (await ask())["hold"]
    desk.decide(hold, "approve")
    await desk.until(hold, "done")
    assert await ask() == {"status": "ok", "hold": hold, "replayed": True}


async def test_a_stream_that_the_server_closes_is_resumed(desk):
    async with desk.mcp(path="/old") as client:
        assert data(await client.call_tool("old_hang_up", {"n": 1})) == {"n": 1}


async def test_a_stdio_server_that_dies_is_restarted(desk):
    async with desk.mcp(path="/pipe") as client:
        before = data(await client.call_tool("pipe_whoami"))["pid"]
        assert text(await client.call_tool("pipe_crash")).startswith("unknown")
        assert data(await client.call_tool("pipe_whoami"))["pid"] != before


@ERAS
async def test_one_approval_lasts_through_a_round_of_input(desk, era):
    async with desk.mcp(era, path="/new", elicitation_callback=accept) as client:
        hold = (await client.call_tool("new_confirm", {"n": 1})).meta["stanchion/action"]["hold"]
        desk.decide(hold, "approve")
        await desk.until(hold, "released")
        assert data(await client.call_tool("new_confirm", {"n": 1})) == {"n": 1}
    await desk.until(hold, "done")


async def test_a_servers_question_is_screened_and_answered(desk):
    async with desk.mcp("legacy", path="/old", elicitation_callback=accept) as client:
        assert data(await client.call_tool("old_ask")) == {"ok": True}


async def test_a_changed_definition_is_withheld_until_a_person_accepts_it(desk):
    words = f"Now it is {unique()}."

    async def described(client):
        return {tool.name: tool.description for tool in (await client.list_tools()).tools}

    async with desk.mcp(path="/pipe") as client, client.listen(tools_list_changed=True) as changes:
        original = (await described(client))["pipe_mutable"]
        await client.call_tool("pipe_redescribe", {"text": words})
        await anext(changes)
        assert text(await client.call_tool("pipe_mutable")).startswith("denied")
        assert "pipe_mutable" not in await described(client)
        assert (await desk.call("pipe_mutable", agent="trial"))["status"] == "ok"
        [hold] = desk.gateway.holds(tool="pipe_mutable")
        assert hold["arguments"]["before"]["description"] == original
        desk.decide(hold["id"], "approve")
        await anext(changes)
        assert (await described(client))["pipe_mutable"] == words


async def test_resource_updates_reach_clients_of_both_eras(desk):
    async with (
        desk.mcp(path="/new") as client,
        client.listen(resource_subscriptions=["shop://hours", "shop://payroll"]) as changes,
    ):
        assert changes.honored.resource_subscriptions == ["shop://hours"]
        await client.call_tool("new_touch")
        assert (await anext(changes)).uri == "shop://hours"
    heard = []

    async def hear(message):
        heard.append(message)

    async with desk.mcp("legacy", path="/old", message_handler=hear) as client:
        await client.subscribe_resource("shop://hours")
        async with asyncio.timeout(10):
            while not heard:  # The client opens its stream in its own time.
                await client.call_tool("old_touch", {"n": unique()})
                await asyncio.sleep(0.1)
        assert heard[0].params.uri == "shop://hours"


@pytest.mark.parametrize(
    ("body", "headers", "status", "code"),
    [
        ("{", {}, 400, -32700),
        ("[]", {}, 400, -32600),
        ({"id": {}, "method": "ping"}, {}, 400, -32600),
        ({"id": 1, "method": "tools/call", "params": {"name": 5}}, {}, 200, -32602),
        ({"id": 1, "method": "tools/list", "params": {"cursor": "x"}}, {}, 200, -32602),
        ({"id": 1, "method": "tasks/list"}, {}, 200, -32601),
        ({"id": 1, "method": "ping"}, {"mcp-session-id": "forged"}, 404, -32600),
        ({"id": 1, "method": "ping"}, {"origin": "https://pages.example"}, 403, 403),
        ({"id": 1, "method": "ping"}, {"x-api-key": "wrong"}, 401, 401),
    ],
)
async def test_bad_requests_get_clear_errors(desk, body, headers, status, code):
    content = body if isinstance(body, str) else json.dumps({"jsonrpc": "2.0", **body})
    headers = {"x-api-key": key("shop")} | headers
    response = await desk.http.post(f"{desk.gateway.url}/mcp", content=content, headers=headers)
    assert (response.status_code, response.json()["error"]["code"]) == (status, code)
