import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.desk import open_desk
from support.redis import SECRET, RedisServer

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def admin_settings():
    with subprocess.Popen(
        ["node", HERE / "provider.cjs"],
        env={
            **os.environ,
            "NODE_PATH": str(HERE.parent / "node" / "node_modules"),
        },
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as provider:
        issuer = next((line.strip() for line in provider.stdout if line.startswith("http")), None)
        assert issuer, "the OIDC provider did not start; run `npm ci` in tests/node"
        oidc = {
            "issuer": issuer,
            "client_id": "stanchion",
            "client_secret": "client-secret",
            "groups": {"leads": {"agents": ["support"]}, "staff": {"role": "viewer"}},
        }
        yield {"hosts": ["stanchion.*.svc"], "oidc": oidc}


@pytest.fixture(scope="session")
def desk(tmp_path_factory, admin_settings):
    """Shared: a test leaves it running, with no agent paused."""
    with open_desk(tmp_path_factory.mktemp("desk"), admin=admin_settings) as desk:
        yield desk


@pytest.fixture
def own_desk(tmp_path_factory):
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            open_desk(tmp_path_factory.mktemp("desk"), **settings)
        )


@pytest.fixture
def replicas(tmp_path, admin_settings):
    """Starts two gateways on one Redis. The console's public address is the second's."""
    with RedisServer(tmp_path) as redis, ExitStack() as stack:

        def start(name, admin, settings):
            shared = {"env": {"STANCHION_SECRET": SECRET}, "redis": redis.url, **settings}
            return stack.enter_context(open_desk(tmp_path / name, admin=admin, **shared))

        def start_both(**settings):
            second = start("second", admin_settings, settings)
            return start("first", {**admin_settings, "url": second.url}, settings), second

        yield start_both
