"""The protocol's own reference servers and conformance suite, through the gateway."""

import json
import subprocess
from collections import defaultdict

import mcp_types as types
import pytest

from support.gateway import GatewayProcess
from support.tool_door import (
    FREE,
    NODE_MODULES,
    READ,
    SERVERS,
    agents,
    http_server,
    key,
    text,
)


def node(package, *arguments):
    return ["node", str(NODE_MODULES / package / "dist" / "index.js"), *arguments]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@pytest.fixture(scope="module")
def fixtures_url():
    with http_server("conformance") as url:
        yield url


@pytest.fixture(scope="module")
def gateway(folder, fixtures_url, tmp_path_factory):
    config = {
        "mcp_servers": {
            "everything": {"command": node("server-everything"), "trust_hints": True},
            "files": {"command": node("server-filesystem", str(folder)), "trust_hints": True},
            "fixtures": {"url": fixtures_url, "may_ask": ["elicitation", "sampling", "roots"]},
        },
        "tools": {"test_*": READ, "json_schema_*": READ, "trigger-*": READ, "write_file": FREE},
        "agents": agents(shop={"tools": ["*"]}),
        "holds": {"tool_wait": 0},
    }
    with GatewayProcess(tmp_path_factory.mktemp("gateway"), config) as running:
        yield running


@pytest.mark.parametrize("era", ["auto", "legacy"])
async def test_server_everything(desk, era):
    progress = []

    async def note(done, total, message):
        progress.append(done)

    async def sample(context, params):
        content = types.TextContent(text="Sampled words")
        return types.CreateMessageResult(role="assistant", model="m", content=content)

    async with desk.mcp(era, path="/everything", sampling_callback=sample) as client:
        assert "42" in text(await client.call_tool("get-sum", {"a": 40, "b": 2}))
        assert (await client.call_tool("get-tiny-image")).content[1].type == "image"
        weather = await client.call_tool("get-structured-content", {"location": "Chicago"})
        assert "temperature" in weather.structured_content
        steps = {"duration": 0.2, "steps": 2}
        await client.call_tool("trigger-long-running-operation", steps, progress_callback=note)
        assert progress == [1, 2]
        resource = (await client.list_resources()).resources[0]
        assert (await client.read_resource(resource.uri)).contents[0].text
        assert (await client.read_resource("demo://resource/dynamic/blob/1")).contents[0].blob
        assert (await client.get_prompt("simple-prompt")).messages
        if era == "legacy":
            sampled = await client.call_tool("trigger-sampling-request", {"prompt": "Hello"})
            assert "Sampled words" in text(sampled)


@pytest.mark.parametrize("era", ["auto", "legacy"])
async def test_server_filesystem(desk, folder, era, tmp_path):
    async def elsewhere(context):
        return types.ListRootsResult(roots=[types.Root(uri=tmp_path.as_uri())])

    source, copy = folder / f"{era}.txt", folder / f"{era}-copy.txt"
    source.write_text("Write to kim.lee@example.com today.")
    async with desk.mcp(era, path="/files", list_roots_callback=elsewhere) as client:
        seen = text(await client.call_tool("read_text_file", {"path": str(source)}))
        assert "<EMAIL_ADDRESS_" in seen
        await client.call_tool("write_file", {"path": str(copy), "content": seen})
        assert copy.read_text() == source.read_text()
        move = {"source": str(copy), "destination": str(folder / f"{era}-moved.txt")}
        hold = (await client.call_tool("move_file", move)).meta["stanchion/action"]["hold"]
        assert copy.exists()
        desk.decide(hold, "approve")
        await desk.until(hold, "done")
        assert not copy.exists()
        assert (await client.call_tool("list_directory", {"path": str(tmp_path)})).is_error


def checks(url, revision, folder):
    """The statuses of each check. Neither the gateway nor the server has the tasks extension."""
    command = node("conformance", "server", "--url", url, "--requirements", revision, "-o", folder)
    subprocess.run(command, capture_output=True, timeout=100, check=False)
    statuses = defaultdict(set)
    for path in folder.glob("*/checks.json"):
        scenario = path.parent.name.rsplit("-", 6)[0]
        for check in json.loads(path.read_text()) if "tasks" not in scenario else ():
            statuses[scenario, check["id"]].add(check["status"])
    return statuses


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
def test_what_conforms_directly_conforms_through_the_gateway(
    gateway, fixtures_url, revision, tmp_path
):
    direct = checks(fixtures_url, revision, tmp_path / "direct")
    command = ["node", SERVERS / "add_key.mjs", gateway.url, key("shop")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as relay:
        url = f"http://127.0.0.1:{int(relay.stdout.readline())}/mcp/fixtures"
        through = checks(url, revision, tmp_path / "through")
    passed = [check for check, statuses in direct.items() if statuses == {"SUCCESS"}]
    assert len(passed) > 60
    # One check is about streamed lists. The gateway sends them as plain JSON, which is allowed.
    others = {check[1]: through[check] for check in passed if through[check] != {"SUCCESS"}}
    assert others in ({}, {"server-sse-streams-functional": {"INFO"}})
