"""OPA as a supervised child process on a private Unix socket."""

import asyncio
import logging
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from stanchion.config.problems import ConfigError
from stanchion.policy.binary import ENVIRONMENT
from stanchion.policy.bundle import Bundle
from stanchion.policy.unix_http import UnixHttp

log = logging.getLogger(__name__)

_DECISION = "/v1/data/stanchion/main/decision?strict-builtin-errors=true"
_PING = "/v1/data/stanchion/config/version"
_PING_INTERVAL = 1.0
_START_TIMEOUT = 30.0
_LONGEST_TEMP_PATH = 70  # a socket's path has room for about a hundred bytes

# The pipe closes however the gateway ends, SIGKILL included. OPA is in this process group.
_REAPER = 'trap "" HUP INT TERM; read _; rm -rf "$0"; kill -9 0'


class ChildOpa:
    def __init__(self, opa: Path, bundle: Bundle, patience: float) -> None:
        self.alive = False
        self._opa = opa
        self._bundle = bundle
        self._patience = patience
        parent = "/tmp" if len(tempfile.gettempdir()) > _LONGEST_TEMP_PATH else None
        self._folder = Path(tempfile.mkdtemp(prefix="stanchion-", dir=parent))
        self._socket = self._folder / "opa.sock"
        self._http = UnixHttp(self._socket)
        self._pings = UnixHttp(self._socket)  # never queued behind decisions
        self._reaper = subprocess.Popen(
            ["/bin/sh", "-c", _REAPER, self._folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self._process: subprocess.Popen[bytes] | None = None
        self._last_words = b""
        self._exited = asyncio.Event()
        self._supervisor: asyncio.Task[None] | None = None

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    async def start(self) -> None:
        try:
            await self._launch()
        except OSError as error:
            said = self._bundle.with_real_paths(self._last_words.decode(errors="replace").strip())
            raise ConfigError(f"{self._opa}: did not start: {said or error}") from None
        self._supervisor = asyncio.create_task(self._supervise())

    async def evaluate(self, body: bytes) -> bytes:
        if not self.alive:
            raise ConnectionError("OPA is restarting")
        return await self._http.post(_DECISION, body)

    async def healthy(self) -> bool:
        return self.alive

    async def close(self) -> None:
        if self._supervisor:
            self._supervisor.cancel()
            await asyncio.wait([self._supervisor])
        self._kill()
        self._reaper.kill()
        self._reaper.communicate()
        shutil.rmtree(self._folder, ignore_errors=True)

    async def _launch(self) -> None:
        # Written each time, as something may have tidied the temporary folder since.
        self._folder.mkdir(mode=0o700, exist_ok=True)
        if self._folder.lstat().st_uid != os.geteuid():
            raise PermissionError(f"{self._folder} belongs to another user")
        self._bundle.write(self._folder / "bundle")
        self._socket.unlink(missing_ok=True)
        self._exited.clear()
        options = ["--skip-version-check", "--log-level=error", "--optimize-store-for-read-speed"]
        self._process = subprocess.Popen(
            [self._opa, "run", "--server", f"--addr=unix://{self._socket}", *options, "bundle"],
            cwd=self._folder,
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=self._reaper.pid,
        )
        assert self._process.stdout
        output = self._process.stdout.fileno()
        asyncio.get_running_loop().add_reader(output, self._read, output)
        async with asyncio.timeout(_START_TIMEOUT):
            while not await self._answers():
                if self._exited.is_set():
                    raise ChildProcessError("it exited")
                await asyncio.sleep(0.01)
        self.alive = not self._exited.is_set()

    def _read(self, output: int) -> None:
        if said := os.read(output, 4096):
            self._last_words = said
        else:
            asyncio.get_running_loop().remove_reader(output)
            self.alive = False
            self._exited.set()

    async def _answers(self) -> bool:
        try:
            async with asyncio.timeout(self._patience):
                return b'"result"' in await self._pings.post(_PING, b"{}")
        except OSError:
            return False

    async def _supervise(self) -> None:
        delay = 0.0
        while True:
            # Asked twice, because a stalled event loop can make one ping time out by itself.
            while self.alive and (await self._answers() or await self._answers()):
                delay = 0
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PING_INTERVAL):
                        await self._exited.wait()
            log.error("OPA has died or hangs. Requests are refused until it has restarted.")
            self._kill()
            await asyncio.sleep(delay)
            delay = min(delay * 2 + 0.1, 5)
            with suppress(OSError):
                await self._launch()

    def _kill(self) -> None:
        self.alive = False
        self._http.close()
        self._pings.close()
        if self._process and self._process.stdout:
            asyncio.get_running_loop().remove_reader(self._process.stdout.fileno())
            self._process.kill()
            self._process.wait()
            self._process.stdout.close()
        self._process = None
