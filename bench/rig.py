"""Processes for a benchmark: on loopback, pinned to a core, and ended when it is over."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

SUBJECT, DRIVER = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
KEY = "the-key-of-the-benchmark-agent"
TOKEN = "the-token-of-the-benchmark-admin"
STANCHION = (sys.executable, "-m", "stanchion")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, port, log, *, core=SUBJECT, env=None, cwd=None):
    """The process and all its children share one core. Yields when the port takes connections."""
    with Path(log).open("w") as output:
        process = subprocess.Popen(
            ["taskset", "-c", str(core), *map(str, command)],
            stdout=output,
            stderr=output,
            env={**os.environ, **(env or {})},
            cwd=cwd,
            start_new_session=True,
        )
    try:
        _await_port(process, port, log)
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _await_port(process, port, log):
    deadline = time.monotonic() + 180
    while time.monotonic() < deadline and process.poll() is None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return
        time.sleep(0.01)
    raise SystemExit(f"{process.args} did not start:\n{Path(log).read_text()[-3000:]}")


def megabytes(pid):
    """The resident memory of a process and its descendants."""
    status = Path(f"/proc/{pid}/status").read_text()
    own = int(status.partition("VmRSS:")[2].split()[0]) / 1024
    files = Path(f"/proc/{pid}/task").glob("*/children")
    return own + sum(megabytes(child) for file in files for child in file.read_text().split())


def configuration(upstream, **changes):
    """Every default guard, with budgets and a rate as `init` sets them, but never reached."""
    common = {"api_key": "the-key-of-the-provider", "price": {"input": 0.15, "output": 0.6}}
    return {
        "listen": f"127.0.0.1:{free_port()}",
        "admin": {"listen": f"127.0.0.1:{free_port()}"},
        "models": {
            "gpt-4o-mini": {"base_url": f"{upstream}/v1", **common},
            "claude": {"api": "anthropic", "base_url": upstream, **common},
        },
        "tools": {"read_*": {"risk": "read"}, "write_*": {"approval": "never"}},
        "agents": {
            "bench": {
                "key": KEY,
                "tools": ["read_*", "write_*"],
                "budget": {"session_usd": 5, "session_steps": 200, "day_usd": 1_000_000},
                "rate": {"requests_per_minute": 10_000_000},
            }
        },
        "approvers": {"admin": {"token": TOKEN, "role": "admin"}},
        **changes,
    }


@contextmanager
def gateway(folder, config, env=None):
    """Yields the process, with its `url`, `admin_url`, and `ready` seconds since it was started."""
    folder.mkdir(exist_ok=True)
    (folder / "stanchion.yaml").write_text(json.dumps(config))
    port, log, started = int(config["listen"].split(":")[1]), folder / "log", time.perf_counter()
    with running((*STANCHION, "serve"), port, log, env=env, cwd=folder) as process:
        while "is ready" not in log.read_text():
            if process.poll() is not None:
                raise SystemExit(log.read_text())
            time.sleep(0.005)
        process.ready = time.perf_counter() - started
        process.url = f"http://{config['listen']}"
        process.admin_url = f"http://{config['admin']['listen']}"
        yield process


def table(header, rows):
    """Markdown, printed as it is measured."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)


def _cell(value):
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
