"""What can be checked of the Compose stack without a container engine."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from stanchion.config.load import load_config

ROOT = Path(__file__).parents[2]
SECRETS = ["STANCHION_SECRET", "REDIS_PASSWORD", "AGENT_KEY", "ADMIN_TOKEN", "OPENAI_API_KEY"]


def compose_config(secrets):
    return subprocess.run(
        ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"],
        cwd=ROOT,
        env={"PATH": os.environ["PATH"]} | {name: name.lower() * 4 for name in secrets},
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def services():
    return json.loads(compose_config(SECRETS).stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    refused = compose_config(set(SECRETS) - {missing})
    assert refused.returncode != 0
    assert missing in refused.stderr


def test_ports_stay_on_loopback_and_mounts_exist(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    mounts = [mount for service in services.values() for mount in service.get("volumes", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert all(Path(mount["source"]).exists() for mount in mounts if mount["type"] == "bind")


def test_the_gateway_finds_its_configuration_and_every_variable_in_it(services, monkeypatch):
    gateway = services["gateway"]
    for name, value in gateway["environment"].items():
        monkeypatch.setenv(name, value)
    command = re.search(r"^CMD (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[1]
    file = Path(json.loads(command)[-1])
    mounts = {Path(mount["target"]): mount["source"] for mount in gateway["volumes"]}
    config = load_config(Path(mounts[file.parent], file.name))
    assert config.state in mounts
    assert {config.listen.port, config.admin.listen.port} == {p["target"] for p in gateway["ports"]}


def test_prometheus_accepts_its_configuration_and_rules(services, tmp_path):
    for mount in services["prometheus"]["volumes"]:
        if mount["type"] == "bind":
            copy = shutil.copytree if Path(mount["source"]).is_dir() else shutil.copy
            copy(mount["source"], tmp_path / Path(mount["target"]).relative_to("/etc/prometheus"))
    subprocess.run(["promtool", "check", "config", tmp_path / "prometheus.yml"], check=True)
