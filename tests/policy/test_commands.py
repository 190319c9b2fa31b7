"""`policy test`, and `explain`, `replay` and `suggest` on a real history."""

import asyncio
import json
import time

import pytest
from ruamel.yaml import YAML

from stanchion.config.load import load_config
from stanchion.policy.facts import SessionFacts, Source, ToolFacts
from stanchion.record.record import Decided, Detail, Record
from stanchion.record.recorder import open_recorder
from stanchion.state.open import open_keys, open_store
from support.policy import RULES, call, request, running, stanchion, write_config

LIMIT = 'deny contains sprintf("over %d", [500]) if {\n\tinput.call.args.amount > 500\n}\n'
TOOLS = {
    "refund": {"approval": "never"},
    "mail": {"approval": "untrusted", "destinations": ["to"]},
    "sql": {"risk": "read"},
}
AGENTS = {"bot": {"key": "k", "mode": "observe", "tools": list(TOOLS)}}


async def record_traffic(config):
    outsider = Source("to", "a@partner.io", "untrusted_tool", "inbox", destination=True)
    traffic = {
        "req_list": request(tools=(ToolFacts("refund"), ToolFacts("wipe"))),
        "req_small": call(config, "refund", {"amount": 200}),
        "req_large": call(config, "refund", {"amount": 900, "note": "\x1b[2J"}),
        "req_sql": call(config, "sql", {"query": "drop table a"}),
        "req_mail": call(
            config, "mail", {"to": "a@partner.io"}, session=SessionFacts(True), sources=(outsider,)
        ),
        "req_new": call(config, "get_weather"),
        "req_star": call(config, "*"),
        "req_made_up": call(config, "made_up", declared=False),
    }
    store = await open_store(config)
    recorder = await open_recorder(config, store, await open_keys(config, store))
    async with running(config) as policy:
        for name, facts in traffic.items():
            decision = await policy.decide(facts)
            record = Record(id=name, time=time.time(), kind="model", event="chat", agent="bot")
            record.session, record.verdict, record.revision = "s", decision.verdict, policy.revision
            record.detail = Detail(decisions=[Decided(facts, decision)])
            recorder.write(record)
    await recorder.close()
    await store.close()


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = write_config(tmp_path_factory.mktemp("recorded"), LIMIT, tools=TOOLS, agents=AGENTS)
    asyncio.run(record_traffic(load_config(path)))
    return path


def changes(recorded, candidate):
    result = stanchion("policy", "replay", "-c", recorded, "--candidate", candidate, "--json")
    rows = map(json.loads, result.stdout.splitlines())
    return {row["request"]: (row["before"], row["after"]) for row in rows}


def test_explain_names_the_rule_its_line_and_the_facts(recorded):
    output = stanchion("policy", "explain", "req_large", "-c", recorded).stdout
    assert f"deny [custom] over 500\n    {recorded.parent}/policies/rules.rego:5\n" in output
    assert "|     input.call.args.amount > 500" in output
    assert 'input.call.args = {"amount":900' in output
    assert "\x1b" not in output


@pytest.mark.parametrize(("name", "text"), [("req_mail", "untrusted"), ("req_list", "allowlist")])
def test_explain_points_into_the_shipped_rules(recorded, name, text):
    lines = stanchion("policy", "explain", name, "-c", recorded).stdout.splitlines()
    file, line = next(line for line in lines if ".rego:" in line).strip().rsplit(":", 1)
    with open(file) as rego:  # noqa: PTH123
        assert f'"{text}"' in rego.readlines()[int(line) - 1]


def test_explain_says_when_the_request_is_unknown(recorded):
    result = stanchion("policy", "explain", "req_none", "-c", recorded)
    assert result.exit_code == 1
    assert "No request req_none is recorded" in result.stderr


def test_the_same_policy_changes_nothing(recorded):
    result = stanchion("policy", "replay", "-c", recorded, "--fail-on-change")
    assert (result.exit_code, result.stdout) == (0, "0 of 8 decisions changed.\n")


def test_replay_of_a_folder_of_rego(recorded, tmp_path):
    (tmp_path / "new.rego").write_text(RULES + LIMIT.replace("500", "100"))
    result = stanchion(
        "policy", "replay", "-c", recorded, "--candidate", tmp_path, "--fail-on-change"
    )
    assert result.exit_code == 1
    assert result.stdout == (
        "req_small  bot  tool_call refund: allow -> deny\n"
        "  + deny [custom] over 100\n"
        "1 of 8 decisions changed; 1 allow -> deny.\n"
    )


def test_replay_derives_facts_from_the_candidate_configuration(recorded, tmp_path):
    tools = TOOLS | {
        "mail": TOOLS["mail"] | {"allowed_destinations": ["*@partner.io"]},
        "sql": {"risk": "read", "arguments": {"query": {"kind": "sql", "statements": ["select"]}}},
    }
    candidate = write_config(tmp_path, LIMIT, tools=tools, agents=AGENTS)
    assert changes(recorded, candidate) == {
        "req_sql": ("allow", "deny"),
        "req_mail": ("hold", "allow"),
    }


def test_replay_counts_a_rule_that_errs_as_a_refusal(recorded, tmp_path):
    (tmp_path / "new.rego").write_text(
        RULES + LIMIT + "warn contains lower(input.call.args.amount)"
    )
    assert changes(recorded, tmp_path) == {"req_small": ("allow", "deny")}


def test_replay_of_no_traffic_is_an_error(recorded):
    result = stanchion("policy", "replay", "-c", recorded, "--agent", "nobody")
    assert result.exit_code == 1
    assert "No decisions are recorded" in result.stderr


def test_suggest_allows_what_was_used_and_nothing_else(recorded):
    output = stanchion("policy", "suggest", "-c", recorded).stdout
    assert YAML(typ="safe").load(output) == {
        "agents": {
            "bot": {"models": ["m"], "tools": ["[*]", "get_weather", "mail", "refund", "sql"]}
        },
        "tools": {"[*]": {"risk": "write"}, "get_weather": {"risk": "write"}},
    }
    assert "never called or always refused: [wipe]" in output


@pytest.mark.parametrize(
    ("test", "status", "report"),
    [
        ('test_it if data.stanchion.config.tools.look.risk == "read"', 0, "PASS: 1/1"),
        ("test_it if count(data.stanchion.rules.deny) == 1", 1, "policies/rules_test.rego"),
        ("", 1, "no tests"),
    ],
)
def test_policy_test(tmp_path, test, status, report):
    files = {"rules.rego": RULES + LIMIT, "rules_test.rego": f"\ufeffpackage mine_test\r\n{test}"}
    result = stanchion("policy", "test", "-c", write_config(tmp_path, files))
    assert result.exit_code == status
    assert report in result.output
