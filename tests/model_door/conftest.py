"""Each module names its `CONFIG`, and perhaps `REGO`. An agent's key is `key-of-` and its name."""

from itertools import product
from string import ascii_lowercase

import pytest

from support.gateway import GatewayProcess, models_at
from support.model import ModelServer
from support.talk import GRID, GRID_IDS, Talk

_LETTERS = product(ascii_lowercase, repeat=3)


@pytest.fixture(scope="module")
def model_server():
    with ModelServer(default="OK") as server:
        yield server


@pytest.fixture
def model(model_server):
    model_server.reset()
    model_server.default = "OK"
    return model_server


@pytest.fixture(scope="module")
def gateway(request, model_server, tmp_path_factory):
    config = request.module.CONFIG
    config = config(model_server) if callable(config) else dict(config)
    config["models"] = models_at(model_server) | config.get("models", {})
    config["agents"] = {
        name: {"key": f"key-of-{name}", **agent} for name, agent in config["agents"].items()
    }
    rego = getattr(request.module, "REGO", None)
    with GatewayProcess(tmp_path_factory.mktemp("gateway"), config, rego=rego) as process:
        yield process


@pytest.fixture
def someone():
    """Keeps a test's request from being taken for the resend of another test's."""
    return "".join(next(_LETTERS))


@pytest.fixture(params=GRID, ids=GRID_IDS)
def talk(request, gateway, model, someone):
    """Starts a conversation, once for every API, whole and streamed."""
    return lambda agent="plain", **options: Talk(
        gateway, *request.param, f"key-of-{agent}", user=someone, **options
    )


@pytest.fixture
def chat(gateway, model, someone):
    """For what no dialect has a part in."""
    return lambda agent="plain", stream=False, api="chat", **options: Talk(
        gateway, api, stream, f"key-of-{agent}", user=someone, **options
    )
