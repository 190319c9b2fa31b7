"""`stanchion serve` as a child process, and its admin API."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import httpx2

from stanchion.config.problems import ConfigError

_BANNER = re.compile(r"Anthropic base URL +(\S+)\n.*Console +(\S+)/\n", re.DOTALL)
_TIME_TO_STOP = 15


class ChildGateway:
    """Serves inside a `with` block. Its log lies beside its configuration."""

    url: str
    admin_url: str

    def __init__(self, config: Path, environment: Mapping[str, str] | None = None) -> None:
        self.config = config
        self.environment = {**os.environ, **(environment or {})}
        self._log = config.with_name("gateway.log")
        self._http = httpx2.Client(timeout=60, trust_env=False)

    def __enter__(self) -> Self:
        command = [sys.executable, "-m", "stanchion", "serve", "-c", str(self.config)]
        with self._log.open("w") as log:
            self._process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)
        try:
            while not (banner := _BANNER.search(self.log)):
                self.check()
                time.sleep(0.05)
        except BaseException:
            self.__exit__()
            raise
        self.url, self.admin_url = banner.groups()
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()
        self._process.terminate()
        try:
            self._process.wait(_TIME_TO_STOP)
        finally:
            self._process.kill()

    @property
    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def check(self) -> None:
        if self._process.poll() is not None:
            raise ConfigError(f"The gateway has stopped. Its log:\n{self.log.strip()}")

    def admin(self, token: str, path: str, body: Mapping[str, Any] | None = None) -> Any:
        """A GET, or with a body a POST."""
        response = self._http.request(
            "GET" if body is None else "POST",
            f"{self.admin_url}/api/{path}",
            json=body,
            headers={"authorization": f"Bearer {token}"},
        )
        return response.raise_for_status().json()
