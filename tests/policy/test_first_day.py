"""From `init` to a tuned policy, through a real gateway and the OpenAI SDK."""

import re

from ruamel.yaml import YAML

from support.gateway import GatewayProcess, eventually
from support.model import ModelServer, Say, ToolCall
from support.policy import stanchion

TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}
    for name in ("lookup_order", "refund", "wipe")
]


def test_init_serve_explain_replay_and_suggest(tmp_path):
    with ModelServer(default="OK") as model:
        environment = {"OPENAI_BASE_URL": model.openai_url, "OPENAI_API_KEY": ""}
        key = re.findall(r"stn_\w+", stanchion("init", tmp_path, env=environment).stdout)[0]
        written = YAML(typ="safe").load(tmp_path / "stanchion.yaml")
        written |= {"listen": "127.0.0.1:0", "admin": {"listen": "127.0.0.1:0"}}
        with GatewayProcess(tmp_path, written, env=environment) as gateway:
            refund = ToolCall("refund", {"order_id": "A-17", "amount": 900})
            model.say(Say("", calls=[refund]), Say("", calls=[ToolCall("lookup_order", {})]))
            reply = gateway.openai(key).chat.completions.with_raw_response.create(
                model="local", messages=[{"role": "user", "content": "Refund A-17."}], tools=TOOLS
            )
            [released] = reply.parse().choices[0].message.tool_calls
            assert released.function.name == "lookup_order"
            assert model.last.tools == ["lookup_order", "refund"]

            def policy(*arguments):
                return stanchion("policy", *arguments, "-c", gateway.path).stdout

            explained = eventually(lambda: policy("explain", reply.headers["x-stanchion-request"]))
            assert f"finance desk.\n    {tmp_path}/policies/rules.rego:5" in explained
            assert policy("replay").startswith("0 of ")
            assert "tools: [lookup_order]" in policy("suggest")

    rules = tmp_path / "policies/rules.rego"
    rules.write_text(rules.read_text().replace("> 500", "> 1000"))
    assert "tool_call refund: deny -> hold" in policy("replay")
