"""What an example's scenes are played on: its gateway, and a model to stand in for the provider."""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from stanchion.cli.keys import new_key
from stanchion.demo.model_server import ModelServer
from stanchion.demo.process import ChildGateway
from stanchion.demo.screen import show
from stanchion.demo.script import Say, Seen, ToolCall
from stanchion.demo.scripted_model import Step

T = TypeVar("T")

_OWN_CREDENTIAL = re.compile(r"\$\{(AGENT_KEY|\w+_TOKEN|\w+_SECRET)\}")
_FREE_PORTS = '\nlisten: 127.0.0.1:0\nadmin: {listen: "127.0.0.1:0"}\n'


class BaseStage:
    """Runs a copy of an example's folder, so that no state is left in the original."""

    source: ClassVar[Path]

    def __init__(self, *, real: bool = False) -> None:
        self.real = real

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            shutil.copytree(self.source / "policies", self.folder / "policies")
            settings = (self.source / "stanchion.yaml").read_text()
            config = self.folder / "stanchion.yaml"
            config.write_text(settings + _FREE_PORTS)
            self.model = stack.enter_context(ModelServer())
            environment = {name: new_key() for name in _OWN_CREDENTIAL.findall(settings)}
            if not self.real:
                environment |= {
                    "OPENAI_BASE_URL": self.model.openai_url,
                    "ANTHROPIC_BASE_URL": self.model.url,
                    "OPENAI_API_KEY": "scripted",
                    "ANTHROPIC_API_KEY": "scripted",
                }
            environment |= self.set_up(stack)
            self.gateway = stack.enter_context(ChildGateway(config, environment))
            self.url, self.key = self.gateway.url, environment["AGENT_KEY"]
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def set_up(self, stack: ExitStack) -> dict[str, str]:
        """Starts what else the example needs, and returns the variables that name it."""
        return {}

    def script(self, *steps: Step) -> None:
        """What the model does next. A real model makes up its own mind."""
        self.model.queue.clear()
        self.model.say(*steps)

    def admin(self, path: str, body: dict[str, Any] | None = None, *, by: str = "desk") -> Any:
        return self.gateway.admin(self.gateway.environment[f"{by.upper()}_TOKEN"], path, body)

    def holds(self, session: str, status: str = "pending") -> list[Any]:
        listed = self.admin(f"holds?status={status}")["holds"]
        return [hold for hold in listed if hold["session"] == session]

    def command(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Runs `stanchion` beside the example's configuration."""
        return subprocess.run(
            [sys.executable, "-m", "stanchion", *arguments],
            cwd=self.folder,
            env=self.gateway.environment,
            capture_output=True,
            text=True,
        )

    def peek(self, label: str, part: Callable[[Seen], object]) -> None:
        """Shows part of the provider's latest request, which only a scripted one can tell."""
        if not self.real:
            show(label, part(self.model.last))


def call(tool: str, **arguments: Any) -> Say:
    return Say(calls=[ToolCall(tool, arguments)])


def placeholder(seen: Seen, kind: str) -> str:
    """The first one of that type in a request."""
    return str(re.findall(rf"<{kind}_\w{{8}}>", seen.text)[0])


def wait_for(check: Callable[[], T], seconds: float = 30) -> T:
    deadline = time.monotonic() + seconds
    while not (value := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s in vain.")
        time.sleep(0.05)
    return value
