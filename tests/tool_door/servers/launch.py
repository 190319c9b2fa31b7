"""Serves a test server over stdio, or over HTTP on the listening socket that it inherits."""

import socket
import sys

import anyio
import uvicorn
from mcp.server.lowlevel import NotificationOptions
from mcp.server.stdio import stdio_server


def launch(server, wrap=lambda app: app, **options):
    if len(sys.argv) > 1:
        config = uvicorn.Config(wrap(server.streamable_http_app(**options)), log_level="critical")
        uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
        return

    async def over_stdio():
        terms = server.create_initialization_options(NotificationOptions(tools_changed=True))
        async with stdio_server() as streams:
            await server.run(*streams, terms)

    anyio.run(over_stdio)
