"""A real redis-server on loopback."""

import signal
import socket
import subprocess
import time
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

SECRET = "a master secret for tests, of 32+ characters"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)


class RedisServer:
    """`with RedisServer(tmp_path, "appendonly yes") as server:`, then use `server.url`.

    Each setting is a line of redis.conf, in which `{port}` stands for the server's port.
    """

    def __init__(self, directory, *settings, sentinel=False):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.directory = Path(directory) / f"redis-{self.port}"
        self.directory.mkdir(parents=True)
        lines = ["bind 127.0.0.1", "port {port}", "logfile redis.log", *settings]
        (self.directory / "redis.conf").write_text("\n".join(lines).format(port=self.port) + "\n")
        self._command = ["redis-server", "./redis.conf", *(["--sentinel"] if sentinel else [])]
        self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self._process = subprocess.Popen(self._command, cwd=self.directory)
        wait_until(self._listening, "redis-server")

    def kill(self):
        """A crash: `start` brings back only what was on disk."""
        self._process.kill()
        self._process.wait()

    def freeze(self):
        """Connections stay open and nothing is answered."""
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def call(self, *command, **options):
        options |= {"protocol": 2, "retry": Retry(NoBackoff(), 0)}
        with redis.Redis("127.0.0.1", self.port, **options) as client:
            return client.execute_command(*command)

    def _listening(self):
        assert self._process.poll() is None, (self.directory / "redis.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
