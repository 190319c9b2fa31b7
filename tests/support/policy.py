"""Configurations, facts and a real OPA for the tests of policy."""

import json
from contextlib import asynccontextmanager

from click.testing import CliRunner

from stanchion.cli import main
from stanchion.config.load import load_config
from stanchion.config.lookup import tool_rule
from stanchion.policy.engine import Policy
from stanchion.policy.facts import CallFacts, ModelFacts, PolicyInput, RequestFacts, SessionFacts
from stanchion.policy.parsers import parse_arguments

RULES = "package stanchion.rules\n\nimport data.stanchion.lib\n\n"
"""Four lines, so the first rule after it is on line 5."""


def write_config(folder, rego=None, **sections):
    """`rego` is the rules of one module, or the texts of several files by name."""
    settings = {
        "models": {"m": {"base_url": "http://127.0.0.1:9/v1"}},
        "tools": {"look": {"risk": "read"}},
        "agents": {"bot": {"key": "bot-key", "tools": ["*"]}},
        "approvers": {"ann": {"token": "ann-token"}, "bo": {"token": "bo-token"}},
    } | sections
    folder.mkdir(exist_ok=True)
    if rego is not None:
        settings["policy"] = {"dir": "policies", **settings.get("policy", {})}
        for name, text in ({"rules.rego": RULES + rego} if isinstance(rego, str) else rego).items():
            (folder / "policies" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "policies" / name).write_bytes(text.encode())
    (folder / "stanchion.yaml").write_text(json.dumps(settings, indent=1))
    return folder / "stanchion.yaml"


def configure(folder, rego=None, **sections):
    return load_config(write_config(folder, rego, **sections))


@asynccontextmanager
async def running(config):
    policy = await Policy.start(config)
    try:
        yield policy
    finally:
        await policy.close()


def request(agent="bot", model="m", **facts):
    asked = RequestFacts(ModelFacts(model, model, in_house=False, priced=True), **facts)
    return PolicyInput(1, "input", "model", agent, None, SessionFacts(), request=asked)


def call(config, name="look", args=None, *, user=None, session=None, **facts):
    agent = next(iter(config.agents))
    rule, args = tool_rule(config, config.agents[agent], name), args or {}
    settings = rule.model_dump(mode="json", by_alias=True)
    asked = CallFacts(name, args, settings, parsed=parse_arguments(rule, args), **facts)
    return PolicyInput(1, "tool_call", "model", agent, user, session or SessionFacts(), call=asked)


def stanchion(*arguments, env=None):
    return CliRunner().invoke(main, list(map(str, arguments)), env=env, catch_exceptions=False)
