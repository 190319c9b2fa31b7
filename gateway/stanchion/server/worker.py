"""One process that serves both ports."""

import asyncio
import contextlib
import gc
import logging
import signal
import socket
import ssl
import sys
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

import uvicorn

from stanchion.actions.book import Actions
from stanchion.admin.app import create_admin_app
from stanchion.config.listening import Tls
from stanchion.config.problems import ConfigError
from stanchion.config.root import Config
from stanchion.doors.tool.door import ToolDoor
from stanchion.notify.notifier import Notifier
from stanchion.pipeline.gateway import Gateway
from stanchion.record.recorder import open_recorder
from stanchion.server.app import AgentApp
from stanchion.server.revisions import Reloader, Stamp, build
from stanchion.state.open import open_keys, open_store
from stanchion.telemetry.telemetry import Telemetry

_log = logging.getLogger(__name__)

_IDLE_CONNECTION = 120  # longer than the clients' and load balancers' own, so that they close first


async def serve(
    path: Path,
    config: Config,
    seen: Stamp,
    sockets: tuple[socket.socket, socket.socket],
    ready: Callable[[], None],
) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with contextlib.AsyncExitStack() as stack:
        gateway = await open_gateway(config, stack)
        tools, telemetry = ToolDoor(gateway), Telemetry(gateway)
        stack.push_async_callback(telemetry.close)
        stack.push_async_callback(gateway.recorder.flush)
        ports = [
            _Port(AgentApp(gateway, tools), config, config.tls),
            _Port(create_admin_app(gateway, tools, telemetry), config, config.admin.tls),
        ]
        jobs = (gateway.actions, tools, telemetry, Notifier(gateway), Reloader(gateway, path, seen))
        for job in jobs:
            stack.push_async_callback(_end, asyncio.create_task(_keep_running(job.run)))
        serving = [
            asyncio.create_task(port.serve([listener]))
            for port, listener in zip(ports, sockets, strict=True)
        ]
        _tune_interpreter()
        ready()
        await stop.wait()
        _log.info("Stopping: streams and writes in progress may finish.")
        agents, admin = ports
        agents.should_exit = True
        await asyncio.gather(tools.drain(), serving[0])
        # Until now people could still decide the holds that requests were waiting on.
        admin.config.timeout_graceful_shutdown, admin.should_exit = 1, True
        await serving[1]


async def open_gateway(config: Config, stack: contextlib.AsyncExitStack) -> Gateway:
    store = await open_store(config)
    stack.push_async_callback(store.close)
    keys = await open_keys(config, store)
    recorder = await open_recorder(config, store, keys)
    stack.push_async_callback(recorder.close)
    actions = Actions(store, keys, recorder, config.retention.actions)
    gateway = Gateway(await build(config, keys), store, keys, recorder, actions)
    stack.push_async_callback(lambda: gateway.current.policy.close())
    return gateway


class _Port(uvicorn.Server):
    def __init__(self, app: Any, config: Config, tls: Tls | None) -> None:
        settings = uvicorn.Config(
            app,
            interface="asgi3",
            http="httptools",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            backlog=config.limits.concurrency,
            timeout_keep_alive=_IDLE_CONNECTION,
            timeout_graceful_shutdown=round(config.limits.drain),
            ssl_certfile=tls.cert if tls else None,
            ssl_keyfile=tls.key if tls else None,
        )
        try:
            settings.load()
        except (OSError, ssl.SSLError) as error:
            raise ConfigError(f"tls: the certificate and key cannot be used: {error}") from error
        super().__init__(settings)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        closing = asyncio.create_task(super().shutdown(sockets))
        while not (await asyncio.wait([closing], timeout=1))[0]:
            # An idle TLS client never answers the goodbye, and asyncio would wait 30 s for it.
            for transport in [connection.transport for connection in self.server_state.connections]:
                if transport.is_closing() and not transport.get_write_buffer_size():
                    transport.abort()

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


async def _keep_running(job: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            return await job()
        except Exception:
            _log.exception("A background job failed, and is started again.")
            await asyncio.sleep(1)


async def _end(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)


def _tune_interpreter() -> None:
    # What was loaded at start never becomes garbage, and a request makes many short-lived objects.
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000, 20, 100)
    # A long scan in its thread gives way to small requests sooner.
    sys.setswitchinterval(0.0005)
