import json
import re
import subprocess
import sys

import jsonschema_rs
import pytest

from stanchion import __version__
from stanchion.config.load import ConfigError, load_config, load_with_warnings
from stanchion.config.lookup import key_hash, key_hashes, tool_rule
from support.policy import stanchion

BASE = """\
models:
  m: {base_url: "http://127.0.0.1:9/v1"}
agents:
  bot:
    key: hush-key
"""
"""Five lines. What a test adds starts on line 6."""
LOOKUP = '    tools: [a]\nhttp_tools: {b: {url: "http://127.0.0.1:9"}}\n'


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "stanchion.yaml").write_bytes(text if type(text) is bytes else text.encode())
        return tmp_path / "stanchion.yaml"

    return save


@pytest.mark.parametrize(
    ("more", "line", "said"),
    [
        ("    tols: [a]", 6, "agents.bot.tols: unknown key. Did you mean `tools`?"),
        ("    zzz: hush", 6, "The keys here are"),
        ("tools:\n  a:\n    requires:\n      - {tool: b, sme: [x]}", 9, "Did you mean `same`?"),
        ("tools:\n  a: {arguments: {x: {form: [user]}}}", 7, "Did you mean `from`?"),
        ("tools:\n  a: {arguments: {x: {within: [/a]}}}", 7, "`within` needs `kind: path`"),
        ("tools:\n  a: {risk: high}", 7, "should be 'read', 'write' or 'critical'"),
        ("tools:", 6, "tools: is empty"),
        ("    tools: a", 6, "should be a list"),
        ("    tools: [*]", 6, 'a star: "*"'),
        ("    budget: {downgrade: {at: 0.5}}", 6, "downgrade.to: is missing"),
        ("holds: {wait: soon}", 6, "as in 45s"),
        ("    key: hush-again", 6, "`key` is already set on line 5"),
        ("\tmode: observe", 6, "spaces, not tabs"),
        ("  other: {key: ${A}}", 6, 'quotes around a variable: "${NAME}"'),
        ("  other:\n    key: hush: two", 7, "invalid YAML"),
        ("  other:\n    key: ${NOT_SET_ANYWHERE}", 7, "NOT_SET_ANYWHERE is unset or empty"),
        ("  other:\n    key: ${EMPTY}", 7, "EMPTY is unset or empty"),
        ('  other:\n    key: [a, ""]', 7, "is empty"),
        ("  other:\n    key: 12345", 7, "Put quotes around it"),
        ("  other:\n    key_sha256: hush", 7, "64 hexadecimal digits"),
        ("  other: {}", 6, "needs a key"),
        (f"  other:\n    key_sha256: '{key_hash('hush-key')}'", 7, "same as that of agents.bot"),
        ("approvers:\n  ann: {token: hush-key}", 7, "same as that of agents.bot"),
        ("approvers:\n  ann: {token: hush}\n  bo: {token: hush}", 8, "that of approvers.ann"),
        ("approvers:\n  ann: {}", 7, "needs a token"),
        ("    tools: [pay]\ntools:\n  pay: {risk: write}", 8, "no approver could release it"),
        (
            "    tools: [a]\ntools:\n  a: {risk: critical}\napprovers:\n  ann: {token: t}",
            8,
            "needs two approvers, but bot has 1",
        ),
        ("    budget: {downgrade: {at: 0.5, to: x}}", 6, "`x` is not under `models`"),
        ("    triage: {classifier: {model: mm}}", 6, "triage.classifier.model: `mm` is not"),
        ("    in_house: {types: [IBAN_CODE], model: m}", 6, "`in_house: true`"),
        ("    pii: {types: {CREDITCARD: refuse}}", 6, "Did you mean `CREDIT_CARD`?"),
        ("    tool_errors: ['(']", 6, "not a regular expression"),
        ("listen: 127.0.0.1:8081", 6, "cannot share a port"),
        ("listen: 127.0.0.1:9", 2, "the gateway's own address"),
        ("policy: {dir: nowhere}", 6, "policy.dir: no such file or folder"),
        (f"tls: {{cert: ., key: {'hush' * 100}}}", 6, "tls.key: no such file"),
        ("  other: {key_sha256: '" + "0" * 64 + "', key:hush}", 6, "a plain space"),
        ("  other: {key: *hush-that-starts-with-a-star}", 6, "Put quotes around"),
        ("state:\xa0a\nlisten: a:1", 7, "non-breaking"),
        ("    tools: [a]\ntools: {a: {approval: never, compensate: b}}", 7, "no tool `b` to call"),
        (
            LOOKUP
            + "tools:\n  a: {approval: never, lookup: {tool: b, done: {}}}\n  b: {risk: read}",
            9,
            "nothing to look up",
        ),
        (
            LOOKUP + "tools:\n  a: {approval: never, lookup: {tool: b, arguments: [x], done: {}}}",
            9,
            "must be a read",
        ),
        ("holds: &a {wait: *a}", 6, "refers to itself"),
    ],
)
def test_an_error_has_its_line_cause_and_fix_and_no_secret(saved, monkeypatch, more, line, said):
    monkeypatch.setenv("EMPTY", "")
    path = saved(f"{BASE}{more}\n")
    with pytest.raises(ConfigError) as error:
        load_config(path)
    [report] = str(error.value).splitlines()
    assert report.startswith(f"{path}:{line}: ")
    assert said in report
    assert "hush" not in report


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ("    tools: [pay]", "no approver could release it"),
        ("    tools: [pay]\n    mode: observe\ntools: {pay: {risk: critical}}", "two approvers"),
        ("tools: {pay: {risk: critical}}", "matches no tool that an agent may use"),
        ("    tools: [lookup_ordr]\ntools: {lookup_order: {risk: read}}", "mean `lookup_order`?"),
        ("    tools: [mcp__crm__find]", "Write `find`"),
        ("    tools: [a]\ntools: {a: {risk: read, requires: [b]}}", "which bot may not use"),
        ("    models: [gpt]", "`gpt` is not under `models`"),
    ],
)
def test_what_may_be_meant_is_only_a_warning(saved, more, said):
    _, warnings = load_with_warnings(saved(f"{BASE}{more}\n"))
    assert any(said in warning.message for warning in warnings), warnings


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "agents: is missing"),
        ("- a", "should be a mapping"),
        ("agents: {bot: {key: k}}", "there is no upstream"),
        (BASE.encode("utf-16"), "Save it as UTF-8"),
        ("a: \x01", "is not YAML"),
        ("- " * 5000, "is not YAML"),
    ],
)
def test_a_file_that_is_no_configuration(saved, content, said):
    with pytest.raises(ConfigError, match=said):
        load_config(saved(content))


def test_every_error_is_reported_at_once(saved):
    result = stanchion("check", "-c", saved(f"{BASE}    mod: observe\nlisten: here\n"))
    assert result.exit_code == 2
    assert re.findall(r"yaml:(\d+):", result.stderr) == ["6", "7"]


def test_a_file_saved_on_windows_is_the_same_file(saved):
    assert load_config(saved(BASE)) == load_config(saved("\ufeff" + BASE.replace("\n", "\r\n")))


def test_variables_are_text_and_never_yaml(saved, monkeypatch):
    monkeypatch.setenv("KEY", "a: b # ${C}\n")
    monkeypatch.setenv("CAP", "2.5")
    text = BASE.replace("hush-key", "${KEY}") + (
        "    budget:\n      day_usd: ${CAP}\n      reply: ${NOT_SET_ANYWHERE:-no} $${CAP}\n"
    )
    agent = load_config(saved(text)).agents["bot"]
    assert key_hashes(agent) == [key_hash("a: b # ${C}")]
    assert (agent.budget.day_usd, agent.budget.reply) == (2.5, "no ${CAP}")


def test_commands_that_serve_nobody_need_no_credentials(saved):
    path = saved(BASE.replace("hush-key", "${NO_KEY}") + "  other:\n    key_sha256: ${NO_HASH}\n")
    assert list(load_config(path, need_environment=False).agents) == ["bot", "other"]


def test_paths_are_relative_to_the_file_and_overrides_stay_partial(saved, tmp_path):
    more = "    tool_rules: {a: {timeout: 2m}}\ntools:\n  b: &read {risk: read}\n  a: {<<: *read}\n"
    config = load_config(saved(BASE + more))
    rule = tool_rule(config, config.agents["bot"], "a")
    assert (config.state, rule.risk, rule.timeout) == (tmp_path / "state", "read", 120)


def test_a_missing_file_suggests_init(tmp_path):
    result = stanchion("check", "-c", tmp_path / "none.yaml")
    assert result.exit_code == 2
    assert "stanchion init" in result.stderr


def test_the_schema_for_editors_takes_variables_and_refuses_unknown_keys():
    schema = jsonschema_rs.validator_for(json.loads(stanchion("schema").stdout))
    agent = {"key_sha256": "${HASH}", "mode": "${MODE}", "budget": {"day_usd": "${CAP}"}}
    assert schema.is_valid({"agents": {"bot": agent}, "holds": {"wait": "45s"}})
    assert not schema.is_valid({"agents": {"bot": agent | {"tols": []}}})
    assert not schema.is_valid({"agents": {"bot": agent | {"mode": "watch"}}})


def test_keys_new_prints_a_fresh_key_and_its_hash():
    first, second = (stanchion("keys", "new").stdout.split() for _ in range(2))
    assert first[3] == f'"{key_hash(first[1])}"'
    assert first[1] != second[1]


def test_help_lists_the_commands_without_loading_the_gateway():
    command = [sys.executable, "-X", "importtime", "-m", "stanchion", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert re.search(r"^  check ", done.stdout, re.MULTILINE)
    assert not re.search(r"\| +(pydantic|numpy|fastapi|litellm)$", done.stderr, re.MULTILINE)
    assert __version__ in stanchion("--version").stdout
