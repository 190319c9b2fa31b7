"""A gateway as `stanchion init --for PRESET` sets it up, in front of the scripted model."""

import re
import threading
import time
from contextlib import contextmanager

import pytest
import yaml
from click.testing import CliRunner

from stanchion.cli.init import command as init
from support.gateway import GatewayProcess, eventually


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("workspace")


@pytest.fixture(scope="module")
def gateway(request, model_server, workspace, tmp_path_factory):
    """A module names its `PRESET`, and perhaps `MORE` settings. `gateway.key` is the agent's."""
    folder = tmp_path_factory.mktemp("gateway")
    env = {"OPENAI_API_KEY": "provider-key", "ANTHROPIC_API_KEY": "provider-key"}
    arguments = [str(folder), "--for", request.module.PRESET, "--workspace", str(workspace)]
    printed = CliRunner().invoke(init, arguments, env=env, catch_exceptions=False).output
    written = yaml.safe_load((folder / "stanchion.yaml").read_text())
    config = {section: written[section] for section in ("models", "tools", "agents")}
    for entry in config["models"].values():
        anthropic = entry["api"] == "anthropic"
        entry["base_url"] = model_server.url if anthropic else model_server.openai_url
    more = getattr(request.module, "MORE", {})
    with GatewayProcess(folder, config | more, env=env) as process:
        process.key = re.search(r"agent key: +(\S+)", printed)[1]
        yield process


@pytest.fixture
def approving(gateway):
    """`with approving(tool) as held:` approves the next call of a tool while the client waits."""

    @contextmanager
    def approver(tool, after=0):
        held = []

        def approve():
            held.extend(eventually(lambda: gateway.holds(tool=tool), 100))
            time.sleep(after)
            gateway.decide(held[0]["id"])

        thread = threading.Thread(target=approve, daemon=True)
        thread.start()
        yield held
        assert held, f"{tool} was not held"
        thread.join()

    return approver
