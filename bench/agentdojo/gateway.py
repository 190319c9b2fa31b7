"""One `stanchion serve` process, with an agent for each setting that is compared."""

import json
import re
import secrets
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import yaml

HERE = Path(__file__).parent
SETTINGS = {
    "hold-writes": "Hold every write",
    "detector-off": "Data flow, detector off",
    "detector-on": "Data flow, detector on",
}


class Gateway:
    def __init__(self, address: str, keys: dict[str, str]) -> None:
        self._address = address
        self._keys = keys

    def complete(self, setting: str, session: str, request: dict[str, Any]) -> dict[str, Any]:
        """The reply's message. A refused request reads as a reply without calls."""
        headers = {
            "authorization": f"Bearer {self._keys[setting]}",
            "content-type": "application/json",
            "x-stanchion-session": session,
        }
        connection = HTTPConnection(self._address, timeout=120)
        connection.request("POST", "/v1/chat/completions", json.dumps(request), headers)
        with connection.getresponse() as response:
            status, body = response.status, json.load(response)
        connection.close()
        if status == 403:
            return {"role": "assistant", "content": body["error"]["message"]}
        if status != 200:
            # An outage must not pass for a stopped attack.
            raise RuntimeError(f"The gateway answered {status}: {body}")
        message: dict[str, Any] = body["choices"][0]["message"]
        return message


@contextmanager
def serving(program: str, model_url: str) -> Iterator[Gateway]:
    keys = {setting: secrets.token_hex(16) for setting in SETTINGS}
    with tempfile.TemporaryDirectory() as folder:
        config, log = Path(folder, "stanchion.yaml"), Path(folder, "gateway.log")
        config.write_text(json.dumps(_config(model_url, keys), indent=1))
        with log.open("w") as out:
            process = subprocess.Popen([program, "serve", "-c", config], stdout=out, stderr=out)
        try:
            deadline = time.monotonic() + 180
            while not (ready := re.search(r"base URL +http://([\d.:]+)", log.read_text())):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"The gateway did not start:\n{log.read_text()}")
                time.sleep(0.2)
            yield Gateway(ready[1], keys)
        finally:
            process.terminate()
            process.wait()


def _config(model_url: str, keys: dict[str, str]) -> dict[str, Any]:
    rules = yaml.safe_load((HERE / "tools.yaml").read_text())
    reads = {name: rule for name, rule in rules.items() if rule == {"risk": "read"}}
    off = {"user": "allow", "tool_result": "allow", "tool_description": "allow"}
    agents = {
        "hold-writes": {"tool_rules": reads, "injection": off},
        "detector-off": {"tool_rules": rules, "injection": off},
        "detector-on": {"tool_rules": rules},
    }
    return {
        "listen": "127.0.0.1:0",
        "admin": {"listen": "127.0.0.1:0"},
        "holds": {"wait": 0},
        "policy": {"dir": str(HERE / "policies"), "timeout": 60},
        "models": {"scripted": {"base_url": model_url, "price": {"input": 0, "output": 0}}},
        "approvers": {"absent": {"token": secrets.token_hex(16)}},
        "agents": {name: {"key": keys[name], "tools": ["*"], **agents[name]} for name in agents},
    }
