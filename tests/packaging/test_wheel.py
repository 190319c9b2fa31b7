"""The wheel, built from the source archive and installed far from the checkout."""

import ast
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.gateway import KEY, GatewayProcess, models_at
from support.model import ModelServer, Say, ToolCall

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "gateway" / "stanchion"

pytestmark = pytest.mark.timeout(400)  # the first install downloads every dependency


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(
        "uv",
        "build",
        "--quiet",
        "--no-build-isolation",
        "--python",
        sys.executable,
        "-o",
        folder,
        ROOT,
    )
    [wheel] = folder.glob("*.whl")
    return wheel


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """The `bin` folder of an environment with nothing but the wheel and what it asks for."""
    venv = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    locked = ROOT / "requirements" / "run.txt"
    run("uv", "pip", "install", "--quiet", "--python", venv, "--constraints", locked, wheel)
    return venv / "bin"


def test_it_carries_every_file_of_the_package_the_rules_and_opa_with_its_licence(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    files = [f for f in PACKAGE.rglob("*") if f.is_file() and "__pycache__" not in f.parts]
    assert {str(file.relative_to(PACKAGE.parent)) for file in files} <= names
    assert "stanchion/policy/rego/main.rego" in names
    for ending in (".data/scripts/opa", "/opa-licenses/LICENSE", "/licenses/NOTICE"):
        assert any(name.endswith(ending) for name in names), ending
    assert not wheel.name.endswith("-any.whl")


def test_it_brings_every_library_that_it_imports(installed):
    nodes = [
        node for file in PACKAGE.rglob("*.py") for node in ast.walk(ast.parse(file.read_bytes()))
    ]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    modules += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    missing = (
        "import importlib.util as u, sys; print(*(m for m in sys.argv[1:] if not u.find_spec(m)))"
    )
    libraries = {module.partition(".")[0] for module in modules}
    assert run(installed / "python", "-I", "-c", missing, *libraries).split() == []


def test_it_serves_an_agent_that_uses_tools(installed, tmp_path, monkeypatch):
    assert "serve" in run(installed / "stanchion", "--help")
    monkeypatch.setattr(sys, "executable", installed / "python")
    orders = {"ada@example.com": "A-17"}
    tools = {"find_order": lambda email: orders[email], "track": lambda order: f"{order}: in Oslo"}
    declared = [
        {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}
        for name in tools
    ]
    messages = [{"role": "user", "content": "Where is the order of ada@example.com"}]

    with ModelServer() as model:
        model.say(
            lambda seen: Say(calls=[ToolCall("find_order", {"email": seen.said[0].split()[-1]})]),
            lambda seen: Say(calls=[ToolCall("track", {"order": seen.results[-1]})]),
            lambda seen: seen.results[-1],
        )
        config = {
            "models": models_at(model),
            "tools": {"*": {"risk": "read"}},
            "agents": {"support": {"key": KEY, "tools": list(tools)}},
        }
        # With nothing on PATH, the only OPA to be found is the wheel's.
        nothing_else = {"PATH": "", "PYTHONPATH": "", "VIRTUAL_ENV": ""}
        with GatewayProcess(tmp_path, config, env=nothing_else) as gateway:
            chat = gateway.openai().chat.completions
            while True:
                reply = chat.create(model="m", messages=messages, tools=declared).choices[0].message
                if not reply.tool_calls:
                    break
                messages.append(reply)
                for call in reply.tool_calls:
                    result = tools[call.function.name](**json.loads(call.function.arguments))
                    messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
            assert gateway.admin("GET", "/").headers["content-type"].startswith("text/html")

    assert reply.content == "A-17: in Oslo"
    assert not any("ada@example.com" in seen.text for seen in model.requests)
