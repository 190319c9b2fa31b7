"""The admin API from a terminal."""

import json
import subprocess

import pytest
from click.testing import CliRunner

from stanchion.cli import main
from support.desk import EMAIL, token
from support.gateway import KEY, TOKEN, GatewayProcess, models_at
from support.redis import free_port, wait_until


@pytest.fixture
def run(desk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(*words, who="root", url=desk.url):
        environment = {"STANCHION_TOKEN": who and token(who), "STANCHION_URL": url}
        return CliRunner().invoke(main, words, env=environment, color=True)

    return invoke


def test_holds_are_listed_shown_and_decided(desk, run):
    first = desk.propose(f"Write to {EMAIL}", "send_email", {"to": EMAIL})["id"]
    second, third = desk.hold(), desk.hold()

    assert all(id in run("holds", "list").output for id in (first, second, third))
    assert f"to: from the user: {EMAIL}" in run("holds", "show", first).output
    assert json.loads(run("holds", "show", first, "--json").output)["arguments"] == {"to": EMAIL}
    assert run("holds", "deny", second, "--note", "no").exit_code == 0
    partly = run("holds", "approve", first, second, third)
    assert partly.exit_code == 1
    assert f"{second} is denied" in partly.stderr
    assert desk.show(first)["status"] == "approved"
    assert desk.show(second)["denial"]["note"] == "no"
    wait_until(lambda: desk.show(third)["status"] == "done", "the write")
    assert "(recharge): done" in run("holds", "undo", third).output


def test_an_unknown_outcome_is_resolved(desk, run):
    desk.call("register", session="terminal", drop=True)
    unknown = json.loads(run("holds", "list", "--status", "unknown", "--json").output)["holds"]
    [id] = [hold["id"] for hold in unknown if hold["session"] == "terminal"]

    assert run("holds", "resolve", id, "done").output == f"{id} (register): done\n"


def test_an_agents_text_stays_text(desk, run):
    sly = "a\x1b]0;title\x07\r\x9b2J\u202e\u3164\U000e0041\ud83d\nDecisions 中文"
    id = desk.plant(tool="refund", arguments={sly: sly}, reasons=(sly,))

    for output in (run("holds", "show", id).output, run("holds", "list").output):
        assert not set(output) & set("\x07\r\x9b\u202e\u3164\U000e0041")
        assert "\x1b]" not in output
        assert "\nDecisions" not in output
    assert r"\x9b2J\u202e\u3164\U000e0041\ud83d" in run("holds", "show", id).output
    assert "中文" in run("holds", "show", id).output


def test_agents_are_paused_resumed_and_given_budget(desk, run):
    assert run("pause", "other").exit_code == 0
    assert desk.get("agents/other").json()["paused"]
    assert run("resume", "other").exit_code == 0
    assert run("grant", "other", "--usd", "2.5", "--month").exit_code == 0
    desk.chat("Hello", agent="other", session="stuck").raise_for_status()
    assert run("reset", "other", "stuck").exit_code == 0

    status = desk.get("agents/other").json()
    assert (status["paused"], status["granted"]["month_usd"]) == (False, 2.5)


def test_the_file_gives_the_address_and_an_only_token(desk, run, tmp_path):
    def configure(*people):
        settings = {
            "admin": {"listen": desk.url.removeprefix("http://")},
            "models": {"m": {"api_key": "${NOT_SET_IN_THIS_TERMINAL}"}},
            "agents": {"support": {"key": token("support")}},
            "approvers": {name: {"token": token(name)} for name in people},
        }
        (tmp_path / "stanchion.yaml").write_text(json.dumps(settings))

    configure("ben")
    id = desk.hold()
    assert run("holds", "deny", id, who=None, url=None).exit_code == 0
    assert desk.show(id)["denial"]["approver"] == "ben"
    assert "STANCHION_TOKEN" in run("holds", "list", who=None).output
    configure("ana", "ben")
    assert "STANCHION_TOKEN" in run("holds", "list", who=None, url=None).output


def test_mistakes_get_a_clear_message(desk, run):
    mistakes = {
        "must be an approver's": run("holds", "list", who="support"),
        "no agent named": run("pause", "nobody"),
        "has no session": run("reset", "other", "mistyped"),
        "role: admin": run("grant", "other", "--usd", "1", who="ana"),
        "stanchion serve": run("holds", "list", url=f"http://127.0.0.1:{free_port()}"),
        "in full": run("holds", "list", url="127.0.0.1"),
    }
    for cause, result in mistakes.items():
        assert result.exit_code
        assert cause in result.stderr


def test_the_certificate_in_the_file_is_trusted_and_no_other_by_default(desk, tmp_path):
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=gateway -keyout key -out cert"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    config = {
        "admin": {"listen": f"127.0.0.1:{free_port()}", "tls": {"cert": "cert", "key": "key"}},
        "models": models_at(desk.model),
        "agents": {"a": {"key": KEY}},
    }
    with GatewayProcess(tmp_path, config) as gateway:
        by_file, by_url = (
            CliRunner().invoke(main, ["holds", "list", "--token", TOKEN, *where])
            for where in (["-c", str(gateway.path)], ["--url", gateway.admin_url])
        )
    assert by_file.output == "No pending holds.\n"
    assert "CERTIFICATE_VERIFY_FAILED" in by_url.stderr
