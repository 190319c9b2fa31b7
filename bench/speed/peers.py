"""Portkey and LiteLLM, each installed by itself under .tools/peers."""

import asyncio
import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from rattler import VirtualPackage, solve
from rattler.networking.client import Client
from rattler.package_streaming import download_and_extract

from bench.rig import free_port, running
from bench.speed.load import Target

PORTKEY, LITELLM = "1.15.2", "1.108.22"
_SPACY_MODEL = "spacy-model-en_core_web_lg ==3.8.0"
_HERE = Path(__file__).parent
_HOME = _HERE.parent.parent / ".tools" / "peers"
_KEY = "sk-the-key-of-the-benchmark"


def install():
    if (_HOME / "installed").exists():
        return

    async def add_spacy_model():
        solved = await solve(
            ["conda-forge"], [_SPACY_MODEL], virtual_packages=VirtualPackage.detect()
        )
        [model] = [record for record in solved if "en_core_web" in record.name.normalized]
        await download_and_extract(Client.default_client(), model.url, _HOME / "spacy")

    _HOME.mkdir(parents=True, exist_ok=True)
    python = _HOME / "litellm" / "bin" / "python"
    # With newer versions of its HTTP server, Portkey answers every streamed request with 500.
    older = {"@hono/node-server": "1.13.8", "@hono/node-ws": "1.2.0"}
    for name, overrides in (("portkey", {}), ("portkey-streams", older)):
        (_HOME / name).mkdir(exist_ok=True)
        package = {"dependencies": {"@portkey-ai/gateway": PORTKEY}, "overrides": overrides}
        (_HOME / name / "package.json").write_text(json.dumps(package))
    for command in (
        ("npm", "install", "--silent", "--ignore-scripts", "--prefix", _HOME / "portkey"),
        ("npm", "install", "--silent", "--ignore-scripts", "--prefix", _HOME / "portkey-streams"),
        ("uv", "venv", "--quiet", "--clear", "--python", sys.executable, _HOME / "litellm"),
        ("uv", "pip", "install", "--quiet", "--python", python, f"litellm[proxy]=={LITELLM}"),
    ):  # fmt: skip
        subprocess.run(command, check=True)
    asyncio.run(add_spacy_model())
    (_HOME / "installed").touch()


@contextmanager
def portkey(folder, upstream, build="portkey"):
    """Yields its process, and a target with no guards."""
    port = free_port()
    script = _HOME / build / "node_modules/@portkey-ai/gateway/build/start-server.js"
    command = ("node", "--require", _HERE / "loopback.cjs", script, f"--port={port}", "--headless")
    env = {"TRUSTED_CUSTOM_HOSTS": "127.0.0.1", "NODE_ENV": "production"}
    headers = {
        "authorization": f"Bearer {_KEY}",
        "x-portkey-provider": "openai",
        "x-portkey-custom-host": f"{upstream}/v1",
    }
    with running(command, port, folder / "portkey.log", env=env) as process:
        yield process, Target(f"http://127.0.0.1:{port}", headers)


@contextmanager
def litellm(folder, upstream, presidio=None):
    port = free_port()
    model = {"model": "openai/gpt-4o-mini", "api_base": f"{upstream}/v1", "api_key": _KEY}
    config = {
        "model_list": [{"model_name": "gpt-4o-mini", "litellm_params": model}],
        "general_settings": {"master_key": _KEY},
    }
    env = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOG": "ERROR"}
    if presidio:
        guard = {"guardrail": "presidio", "mode": "pre_call", "default_on": True}
        config["guardrails"] = [{"guardrail_name": "pii", "litellm_params": guard}]
        env |= {"PRESIDIO_ANALYZER_API_BASE": presidio, "PRESIDIO_ANONYMIZER_API_BASE": presidio}
    (folder / "litellm.yaml").write_text(json.dumps(config))
    command = (
        *(_HOME / "litellm/bin/litellm", "--config", folder / "litellm.yaml"),
        *("--host", "127.0.0.1", "--port", port, "--telemetry", "False"),
    )
    with running(command, port, folder / "litellm.log", env=env) as process:
        yield process, Target(f"http://127.0.0.1:{port}", {"authorization": f"Bearer {_KEY}"})


@contextmanager
def presidio_server(folder):
    """Yields its process and URL. It shares LiteLLM's core."""
    port = free_port()
    model = next((_HOME / "spacy").rglob("en_core_web_lg-*/config.cfg")).parent
    command = (sys.executable, _HERE / "presidio_server.py", port, model)
    with running(command, port, folder / "presidio.log") as process:
        yield process, f"http://127.0.0.1:{port}"
