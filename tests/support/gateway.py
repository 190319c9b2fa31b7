"""A real `stanchion serve` process, started from a configuration given as a dict."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx

KEY = "agent-key-for-tests-0123456789"
TOKEN = "first-approver-token-0123456789"
SECOND_TOKEN = "second-approver-token-0123456789"
SECRET = "a master secret for tests, of more than 32 characters"


def eventually(check, timeout=20, message="it did not happen in time"):
    """The first true value that `check` returns."""
    deadline = time.monotonic() + timeout
    while not (value := check()):
        assert time.monotonic() < deadline, message
        time.sleep(0.03)
    return value


def models_at(model, **settings):
    """`claude*` speaks Anthropic's API and every other name OpenAI's, at a scripted model."""
    common = {"api_key": "provider-key-0123456789", "price": {"input": 1, "output": 2}, **settings}
    return {
        "*": {"api": "openai", "base_url": model.openai_url, **common},
        "claude*": {"api": "anthropic", "base_url": model.url, **common},
    }


class GatewayProcess:
    """`with GatewayProcess(folder, config) as gateway:`. Ports and approvers have defaults."""

    def __init__(self, folder, config, *, rego=None, env=None, args=()):
        self.folder = Path(folder)
        self.path = self.folder / "stanchion.yaml"
        self.env = {**os.environ, "STANCHION_TOKEN": TOKEN, **(env or {})}
        self.process = None
        self._args = args
        self._log = self.folder / "gateway.log"
        self._http = httpx.Client(timeout=60, trust_env=False)
        (self.folder / "policies").mkdir(parents=True, exist_ok=True)
        self.write(config, rego)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        self._http.close()

    def write(self, config, rego=None):
        self.config = {
            "listen": "127.0.0.1:0",
            "admin": {"listen": "127.0.0.1:0"},
            "policy": {"dir": "policies"},
            "approvers": {
                "first": {"token": TOKEN, "role": "admin"},
                "second": {"token": SECOND_TOKEN},
            },
            **config,
        }
        if rego is not None:
            (self.folder / "policies" / "rules.rego").write_text(rego)
        self.path.write_text(json.dumps(self.config, indent=1, ensure_ascii=False))

    def reload(self, config, rego=None):
        """Returns whether the gateway took the change."""
        seen = len(self.log)
        self.write(config, rego)
        outcome = eventually(lambda: re.search("Reloaded|RELOAD FAILED", self.log[seen:]))
        return outcome[0] == "Reloaded"

    def start(self):
        seen = len(self.log)
        command = [sys.executable, "-m", "stanchion", "serve", "-c", self.path, *self._args]
        with self._log.open("a") as log:
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)

        def banner():
            assert self.process.poll() is None, self.log[seen:]
            return re.search(
                r"Anthropic base URL +(\S+)\n[\s\S]*Console +(\S+)/\n", self.log[seen:]
            )

        try:
            self.url, self.admin_url = eventually(banner, 90).groups()
        except BaseException:
            self.kill()
            raise
        return self

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(15)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return self._log.read_text() if self._log.exists() else ""

    def openai(self, key=KEY, **options):
        import openai

        return openai.OpenAI(
            base_url=f"{self.url}/v1", api_key=key, **{"max_retries": 0, **options}
        )

    def anthropic(self, key=KEY, **options):
        import anthropic

        return anthropic.Anthropic(base_url=self.url, api_key=key, **{"max_retries": 0, **options})

    def request(self, method, path, *, key=KEY, headers=None, **options):
        headers = {"authorization": f"Bearer {key}", **(headers or {})}
        return self._http.request(method, self.url + path, headers=headers, **options)

    def post(self, path, body, **options):
        return self.request("POST", path, json=body, **options)

    def admin(self, method, path, body=None, *, token=TOKEN):
        headers = {"authorization": f"Bearer {token}"}
        return self._http.request(method, self.admin_url + path, json=body, headers=headers)

    def holds(self, status="pending", **fields):
        found = self.admin("GET", f"/api/holds?status={status}").json()["holds"]
        return [hold for hold in found if all(hold[name] == fields[name] for name in fields)]

    def decide(self, hold_id, decision="approve", *, token=TOKEN, **body):
        return self.admin("POST", f"/api/holds/{hold_id}/{decision}", body, token=token)

    def timeline(self, session):
        """Empty until the session's first request has ended."""
        reply = self.admin("GET", f"/api/sessions/{session}")
        return [] if reply.status_code == 404 else reply.json()["steps"]

    def cli(self, *args):
        """Runs a command beside this gateway's configuration."""
        command = [sys.executable, "-m", "stanchion", *map(str, args)]
        return subprocess.run(
            command, cwd=self.folder, env=self.env, capture_output=True, text=True, check=False
        )
