"""A server that runs as a child process, on the SDK's stdio transport."""

import asyncio
import logging
import os
import socket
from collections.abc import Mapping
from contextlib import suppress
from typing import TextIO

import anyio
from mcp.client.stdio import DEFAULT_INHERITED_ENV_VARS, StdioServerParameters, stdio_client
from mcp.shared.message import SessionMessage
from mcp.shared.subscriptions import LISTEN_STREAM_METHODS, SUBSCRIPTION_ID_META_KEY
from mcp_types import jsonrpc_message_adapter
from pydantic import ValidationError

from stanchion.config.servers import McpServer
from stanchion.core import jsonio
from stanchion.core.jsonio import JsonObject
from stanchion.doors.tool.mcp.link import Relay, SessionLost, is_response, object_at
from stanchion.doors.tool.tool import Unanswered, Undelivered

log = logging.getLogger(__name__)
logging.getLogger("mcp").setLevel(logging.CRITICAL)  # It quotes the lines that it cannot parse.

# The child's stderr is a socket whose other end only the gateway holds. When that end closes,
# even by SIGKILL, the watcher's `read` returns and it kills the whole process group.
_WATCHED = '(trap "" TERM; read _ <&2; kill -KILL 0) >/dev/null & exec /usr/bin/env "$@"'
_ADDED_ON_THE_WAY = (*DEFAULT_INHERITED_ENV_VARS, "PWD", "OLDPWD", "SHLVL", "_")
_BACKLOG = 1000
_LAST_WORDS = 2000

_Inbox = asyncio.Queue[JsonObject | None]


class StdioLink:
    session = ""

    def __init__(self, name: str, settings: McpServer, unasked: Relay) -> None:
        self.alive = True
        self._name = name
        self._settings = settings
        self._unasked = unasked
        self._agreed = False
        self._one_client = False
        self._inboxes: dict[str, _Inbox] = {}
        self._outbox: asyncio.Queue[SessionMessage] = asyncio.Queue()
        self._stop = anyio.CancelScope()
        self._last_words = b""
        self._life = asyncio.create_task(self._live())

    def agree(self, version: str, *, one_client: bool) -> None:
        self._agreed, self._one_client = True, one_client

    async def exchange(
        self, request: JsonObject, headers: Mapping[str, str], relay: Relay
    ) -> JsonObject:
        inbox = self._inboxes[request["id"]] = _Inbox()
        try:
            await self.send(request)
            while (message := await inbox.get()) is not None:
                if is_response(message):
                    return message
                await relay(message)
            raise Unanswered("its server's process ended")
        finally:
            del self._inboxes[request["id"]]

    async def send(self, message: JsonObject) -> None:
        if not self.alive:
            raise SessionLost("its server's process has ended")
        try:
            parsed = jsonrpc_message_adapter.validate_json(jsonio.encode(message))
        except ValidationError:
            raise Undelivered("stdio cannot carry it, as it is not valid Unicode") from None
        self._outbox.put_nowait(SessionMessage(parsed))

    async def listen(self) -> None:
        await asyncio.shield(self._life)

    async def close(self) -> None:
        self.alive = False
        self._stop.cancel()
        await asyncio.shield(self._life)

    async def _live(self) -> None:
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        try:
            with ours, theirs, theirs.makefile("w") as stderr, self._stop:
                await self._serve(stderr, ours)
        except* (OSError, ValueError, anyio.BrokenResourceError) as errors:
            cause = type(errors.exceptions[0]).__name__
            log.warning("MCP server %s could not be run: %s.", self._name, cause)
        finally:
            self._end()

    async def _serve(self, their_stderr: TextIO, stderr: socket.socket) -> None:
        transport = stdio_client(self._parameters(), errlog=their_stderr)
        async with transport as (incoming, outgoing), anyio.create_task_group() as tasks:

            async def write() -> None:
                while True:
                    await outgoing.send(await self._outbox.get())

            tasks.start_soon(write)
            tasks.start_soon(self._drain, stderr)
            async for item in incoming:
                if isinstance(item, SessionMessage):
                    await self._route(item.message.model_dump(by_alias=True, exclude_unset=True))
            with suppress(OSError):
                self._hear(stderr.recv(_LAST_WORDS))
            log.warning("MCP server %s has ended. %s", self._name, self._printable_last_words())
            self._end()
            tasks.cancel_scope.cancel()

    def _end(self) -> None:
        self.alive = False
        for inbox in self._inboxes.values():
            inbox.put_nowait(None)

    async def _route(self, message: JsonObject) -> None:
        if is_response(message):
            if inbox := self._inboxes.get(message.get("id", "")):
                inbox.put_nowait(message)
        elif (inbox := self._addressee(message)) is None:
            await self._unasked(message)
        elif inbox.qsize() < _BACKLOG:
            inbox.put_nowait(message)

    def _addressee(self, message: JsonObject) -> _Inbox | None:
        """One pipe carries everything, so the request that a message is about must be inferred."""
        params = object_at(message, "params")
        id = params.get("progressToken") or object_at(params, "_meta").get(SUBSCRIPTION_ID_META_KEY)
        if isinstance(id, str):
            return self._inboxes.get(id)
        if self._one_client and message["method"] not in LISTEN_STREAM_METHODS:
            return next(reversed(self._inboxes.values()), None)
        return None

    async def _drain(self, stderr: socket.socket) -> None:
        with suppress(OSError):
            while words := await asyncio.get_running_loop().sock_recv(stderr, 65536):
                self._hear(words)

    def _hear(self, words: bytes) -> None:
        """Keep only what the server says while it starts: later it may print users' data."""
        if not self._agreed:
            self._last_words = (self._last_words + words)[-_LAST_WORDS:]

    def _printable_last_words(self) -> str:
        words = "" if self._agreed else self._last_words.decode(errors="replace")
        for value in (*self._environment().values(), *(self._settings.command or ())[1:]):
            words = words.replace(value, "***") if len(value) >= 8 else words
        return f"It did not start: {words.strip()!r}" if words else "It starts again when needed."

    def _environment(self) -> dict[str, str]:
        settings = self._settings
        inherited = {name: os.environ[name] for name in settings.inherit_env if name in os.environ}
        return inherited | {name: value.get_secret_value() for name, value in settings.env.items()}

    def _parameters(self) -> StdioServerParameters:
        env = self._environment()
        unset = [word for name in _ADDED_ON_THE_WAY if name not in env for word in ("-u", name)]
        return StdioServerParameters(
            command="/bin/sh",
            args=["-c", _WATCHED, "sh", *unset, *(self._settings.command or ())],
            env=env,
            cwd=self._settings.cwd,
        )
