"""Binding the ports, and running one worker or several."""

import logging
import multiprocessing
import multiprocessing.connection
import os
import resource
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from pathlib import Path

import uvloop

from stanchion.config.load import load_with_warnings
from stanchion.config.problems import ConfigError
from stanchion.config.root import Config
from stanchion.config.values import Address
from stanchion.server.revisions import Stamp, stamp

_log = logging.getLogger(__name__)

Sockets = tuple[socket.socket, socket.socket]


def launch(path: Path, workers: int) -> None:
    _set_up_process()
    config, warnings = load_with_warnings(path)
    seen = stamp(path, config)
    for warning in warnings:
        _log.warning("%s", warning)
    sockets = _bind("listen", config.listen), _bind("admin.listen", config.admin.listen)
    banner = _banner(config, sockets)
    if workers == 1:
        _work(path, config, seen, sockets, lambda: print(banner, flush=True))
    else:
        _supervise(path, sockets, workers, banner)


def _work(
    path: Path, config: Config, seen: Stamp, sockets: Sockets, ready: Callable[[], None]
) -> None:
    from stanchion.server.worker import serve

    uvloop.run(serve(path, config, seen, sockets, ready))


def _supervise(path: Path, sockets: Sockets, count: int, banner: str) -> None:
    """Workers share the listening sockets. One that dies is replaced."""
    context = multiprocessing.get_context("spawn")
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    running: dict[int, BaseProcess] = {}
    with tempfile.TemporaryDirectory(prefix="stanchion-") as shared:
        os.environ["STANCHION_WORKERS_DIR"] = shared

        def start(index: int) -> bool:
            news, report = context.Pipe(duplex=False)
            running[index] = context.Process(target=_child, args=(path, sockets, index, report))
            running[index].start()
            report.close()
            with news:
                try:
                    return bool(news.recv())
                except EOFError:
                    return False

        try:
            # One after another, so that only the first makes the keys and the database.
            if not all(start(index) for index in range(count)):
                sys.exit(2)
            print(banner, flush=True)
            while not stopping.wait(0.5):
                for index in [i for i, worker in running.items() if not worker.is_alive()]:
                    _log.error("Worker %d has ended, and is started again.", index)
                    start(index)
        finally:
            for listener in sockets:
                listener.close()
            for worker in running.values():
                worker.terminate()
            for worker in running.values():
                worker.join()


def _child(
    path: Path, sockets: Sockets, index: int, report: multiprocessing.connection.Connection
) -> None:
    _set_up_process()
    os.environ["STANCHION_WORKER"] = str(index)
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    try:
        config, _ = load_with_warnings(path)
        _work(path, config, stamp(path, config), sockets, lambda: report.send(True))
    except ConfigError as error:
        sys.exit(str(error))


def _stop_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)


def _set_up_process() -> None:
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%SZ"
    )
    logging.Formatter.converter = time.gmtime
    logging.getLogger("stanchion").setLevel(logging.INFO)
    # Each stream takes two descriptors, and the usual soft limit is 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 10_240 if hard == resource.RLIM_INFINITY else min(hard, 65_536)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _bind(setting: str, address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        return socket.create_server(address, family=family)
    except OSError as error:
        raise ConfigError(
            f"{setting}: cannot listen on {address}: {error.strerror}. Stop what uses the port, "
            f"or set `{setting}` to another"
        ) from error


def _banner(config: Config, sockets: Sockets) -> str:
    agents, admin = (
        _url(listener, secure=tls is not None)
        for listener, tls in zip(sockets, (config.tls, config.admin.tls), strict=True)
    )
    return (
        "Stanchion is ready.\n"
        f"  OpenAI base URL     {agents}/v1\n"
        f"  Anthropic base URL  {agents}\n"
        + f"  MCP                 {agents}/mcp\n" * bool(config.mcp_servers or config.http_tools)
        + f"  Console             {admin}/"
    )


def _url(listener: socket.socket, *, secure: bool) -> str:
    host, port = listener.getsockname()[:2]
    reachable = "localhost" if host in ("0.0.0.0", "::") else host
    return f"{'https' if secure else 'http'}://{Address(reachable, port)}"
