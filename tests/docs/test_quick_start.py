"""The README's quick start, on free ports and with a scripted model."""

import re

import yaml

from support.gateway import GatewayProcess
from support.model import ModelServer, Say, ToolCall
from support.pages import ROOT, blocks, commands
from support.policy import stanchion

README = [ROOT / "README.md"]


def _run(arguments, **env):
    result = stanchion(*arguments, env=env)
    assert result.exit_code == 0, result.output
    return result.output


def test_the_quick_start_ends_with_a_held_call(tmp_path, monkeypatch):
    init, check, serve, holds = (a for block in blocks("sh", pages=README) for a in commands(block))
    [edit] = (yaml.safe_load(block.text) for block in blocks("yaml", pages=README))
    monkeypatch.chdir(tmp_path)
    with ModelServer() as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.openai_url)
        key, token = re.findall(r"(?:agent key|approver token): +(\S+)", _run(init))
        _run(check)

        config = yaml.safe_load((tmp_path / "stanchion.yaml").read_text())
        config["tools"] |= edit["tools"]
        for name, agent in edit["agents"].items():
            config["agents"][name] |= agent
        config |= {"listen": "127.0.0.1:0", "admin": {"listen": "127.0.0.1:0"}}
        config["holds"] = {"wait": 0}
        assert serve[0] == "serve"
        with GatewayProcess(tmp_path, config, args=serve[1:]) as gateway:
            model.say(Say(calls=[ToolCall("lookup_order", {"id": "A7"}), ToolCall("refund")]))
            tools = [{"type": "function", "function": {"name": name}} for name in edit["tools"]]
            asked = [{"role": "user", "content": "Refund order A7."}]
            body = {"model": "gpt-4o-mini", "messages": asked, "tools": tools}
            reply = gateway.post("/v1/chat/completions", body, key=key).json()
            listed = _run(holds, STANCHION_TOKEN=token, STANCHION_URL=gateway.admin_url)

    [released] = reply["choices"][0]["message"]["tool_calls"]
    assert released["function"]["name"] == "lookup_order"
    assert "refund" in listed
