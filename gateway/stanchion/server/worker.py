"""One process that serves both ports."""

import asyncio
import contextlib
import logging
import signal
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path

from stanchion.actions.book import Actions
from stanchion.admin.app import create_admin_app
from stanchion.config.root import Config
from stanchion.doors.tool.door import ToolDoor
from stanchion.notify.notifier import Notifier
from stanchion.pipeline.gateway import Gateway
from stanchion.record.recorder import open_recorder
from stanchion.server import tuning
from stanchion.server.app import AgentApp
from stanchion.server.port import Port
from stanchion.server.revisions import Reloader, Stamp, build
from stanchion.state.open import open_keys, open_store
from stanchion.telemetry.telemetry import Telemetry

_log = logging.getLogger(__name__)


async def serve(
    path: Path,
    config: Config,
    seen: Stamp,
    sockets: tuple[socket.socket, socket.socket],
    ready: Callable[[], None],
) -> None:
    tuning.share_one_heap()
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with contextlib.AsyncExitStack() as stack:
        gateway = await open_gateway(config, stack)
        tools, telemetry = ToolDoor(gateway), Telemetry(gateway)
        stack.push_async_callback(telemetry.close)
        stack.push_async_callback(gateway.recorder.flush)
        ports = [
            Port(AgentApp(gateway, tools), gateway, config.tls),
            Port(create_admin_app(gateway, tools, telemetry), gateway, config.admin.tls),
        ]
        jobs = (gateway.actions, tools, telemetry, Notifier(gateway), Reloader(gateway, path, seen))
        for run in (*(job.run for job in jobs), tuning.pace_http_client):
            stack.push_async_callback(_end, asyncio.create_task(_keep_running(run)))
        serving = [
            asyncio.create_task(port.serve([listener]))
            for port, listener in zip(ports, sockets, strict=True)
        ]
        tuning.tune_interpreter()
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
    actions = Actions(store, keys, recorder, config.retention.actions, config.state)
    gateway = Gateway(await build(config, keys), store, keys, recorder, actions)
    stack.push_async_callback(lambda: gateway.current.policy.close())
    return gateway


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
