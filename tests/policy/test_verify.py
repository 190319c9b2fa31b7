"""Mistakes in Rego are found before it decides anything."""

import jsonschema_rs
import msgspec
import pytest

from stanchion.config.load import ConfigError
from stanchion.policy.bundle import SHIPPED
from stanchion.policy.data import policy_data
from stanchion.policy.engine import Policy
from stanchion.policy.schemas import data_schema, input_schema, schema_files
from support.policy import RULES, call, configure, request, stanchion, write_config


@pytest.mark.parametrize(
    ("rule", "fix"),
    [
        ('deny contains "a" if input.call.nme == "x"', "Did you mean `name`?"),
        ('deny contains "a" if { some s in input.call.sources; s.orign }', "`origin`?"),
        ('deny contains "a" if lib.agent.modles\nwarn contains lib.agent.mode', "`models`?"),
        ('deny contains "a" if input.call.parsed.query.tables', "arguments: {query: {kind"),
        ('deny contains "a" if data.agents.bot', "under data.stanchion.config"),
        ('deny contains "a" if lib.agnt', "`data.stanchion.lib.agent`?"),
        ('deny contains "a" if input.stage == "toolcall"', "Did you mean `tool_call`?"),
        ('deny contains "a" if input.call.rule.risk in {"high"}', "read, write, critical"),
        ('deny contains "a" if http.send({})', "may not reach outside"),
        ('denny contains "a"', "Did you mean `deny`?"),
        ('allow if input.door == "tool"', "only the sets"),
        ('deny[message] if message := "a"', "must be a set of strings"),
        ('hold contains {"message": "a"}', "must be a set of strings"),
        ('deny[message] { message := "a" }', "Write Rego v1"),
        ('deny contains "a" if input.door === 1', "unexpected"),
    ],
)
def test_a_mistake_is_reported_with_its_line_and_fix(tmp_path, rule, fix):
    result = stanchion("check", "-c", write_config(tmp_path, rule))
    assert result.exit_code == 2
    assert result.stderr.startswith(f"{tmp_path}/policies/rules.rego:5: ")
    assert fix in result.stderr


@pytest.mark.parametrize("package", ["stanchion.rule", "main", "stanchion.main"])
async def test_the_gateway_does_not_start_with_rules_in_the_wrong_package(tmp_path, package):
    config = configure(tmp_path, {"a.rego": f'# Mine.\npackage {package}\ndeny contains "a"'})
    with pytest.raises(ConfigError, match=r"a.rego:2: .* Write `package stanchion.rules`"):
        await Policy.start(config)


def test_names_that_match_nothing_are_warnings(tmp_path):
    rego = (
        'deny contains "a" if input.call.name == "lok"\nhold contains "b" if input.agent == "bott"'
    )
    path = write_config(tmp_path, rego, agents={"bot": {"key": "k", "tools": ["look"]}})
    result = stanchion("check", "-c", path)
    assert result.exit_code == 0
    assert "rules.rego:5: warning: `lok` matches no tool" in result.stderr
    assert "rules.rego:6: warning: there is no agent `bott`. Did you mean `bot`?" in result.stderr
    assert stanchion("check", "-c", path, "--strict").exit_code == 2


def test_sound_rules_pass_without_a_remark(tmp_path):
    rules = """
import data.finance
deny contains message if some message in finance.deny
hold contains "a" if { input.user == null; lib.agent.in_house != null; input.call.args.a.b[0] }
hold contains "b" if { some table in input.call.parsed.query.tables; table in private }
warn contains $"{input.agent} asks" if data.stanchion.config.tools.look.risk == "read"
private contains "users"
"""
    files = {"a.rego": RULES + rules, "b.rego": 'package finance\ndeny contains "c" if input.user'}
    tools = {"look": {"risk": "read", "arguments": {"query": {"kind": "sql"}}}}
    result = stanchion("check", "-c", write_config(tmp_path, files, tools=tools))
    assert (result.exit_code, result.stderr) == (0, "")


def test_the_published_schemas_are_current():
    for name, text in schema_files().items():
        assert (SHIPPED / name).read_text() == text, "run `python -m stanchion.policy.schemas`"


def test_real_facts_and_data_fit_their_schemas(tmp_path):
    config = configure(tmp_path, tools={"look": {"arguments": {"q": {"kind": "shell"}}}})
    for facts in (request(), call(config, args={"q": "ls"})):
        jsonschema_rs.validate(input_schema(), msgspec.json.decode(msgspec.json.encode(facts)))
    jsonschema_rs.validate(data_schema(), policy_data(config))
    assert not jsonschema_rs.is_valid(input_schema(), {"version": 1, "stage": "toolcall"})
