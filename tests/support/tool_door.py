"""An agent at the tool door of a running gateway."""

import asyncio
import json
import socket
import subprocess
import sys
import uuid
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from support.gateway import eventually

SERVERS = Path(__file__).parents[1] / "tool_door" / "servers"
NODE_MODULES = Path(__file__).parents[1] / "node" / "node_modules" / "@modelcontextprotocol"
READ = {"risk": "read"}
FREE = {"approval": "never"}


def key(agent):
    return f"{agent}-key-0123456789abcdef"


def agents(**settings):
    return {name: {"key": key(name), **agent} for name, agent in settings.items()}


def unique():
    """Letters only, so that no detector takes it for an identifier."""
    return "".join(chr(97 + byte % 26) for byte in uuid.uuid4().bytes[:10])


async def soon(check):
    """Waits for a true value while the test's other tasks go on."""
    return await asyncio.to_thread(eventually, check)


class Desk:
    """Each has a session of its own."""

    def __init__(self, gateway, http):
        self.gateway = gateway
        self.http = http
        self.session = unique()

    async def post(self, tool, arguments=None, *, agent="shop", session=True, headers=None):
        sent = {"authorization": f"Bearer {key(agent)}", **(headers or {})}
        if session:
            sent["x-stanchion-session"] = self.session if session is True else session
        url = f"{self.gateway.url}/tools/{tool}"
        return await self.http.post(url, json=arguments or {}, headers=sent)

    async def call(self, tool, arguments=None, **options):
        response = await self.post(tool, arguments, **options)
        return response.json() | {"http": response.status_code}

    def decide(self, hold, decision, **options):
        response = self.gateway.decide(hold, decision, **options)
        assert response.status_code == 200, response.text
        return response.json()

    async def until(self, hold, status):
        await soon(
            lambda: self.gateway.admin("GET", f"/api/holds/{hold}").json()["status"] == status
        )

    def steps(self):
        return self.gateway.timeline(self.session)

    @asynccontextmanager
    async def mcp(self, mode="auto", *, path="", agent="shop", session=True, **options):
        headers = {"authorization": f"Bearer {key(agent)}"}
        if session:
            headers["x-stanchion-session"] = self.session
        async with httpx2.AsyncClient(headers=headers, timeout=30, verify=False) as http:
            transport = streamable_http_client(f"{self.gateway.url}/mcp{path}", http_client=http)
            async with Client(transport, mode=mode, cache=None, **options) as client:
                yield client


def text(result):
    return result.content[0].text


def data(result):
    assert not result.is_error, text(result)
    return json.loads(text(result))


def stdio_server(name, **settings):
    return {"command": [sys.executable, str(SERVERS / f"{name}.py")], **settings}


@contextmanager
def http_server(name, listener=None):
    """Yields the URL. The socket listens from the start, so there is nothing to wait for."""
    with listener.dup() if listener else socket.create_server(("127.0.0.1", 0)) as own:
        command = [*stdio_server(name)["command"], str(own.fileno())]
        with subprocess.Popen(command, pass_fds=[own.fileno()]) as process:
            try:
                yield f"http://127.0.0.1:{own.getsockname()[1]}/mcp"
            finally:
                process.kill()
