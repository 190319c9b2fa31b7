"""`stanchion eval --agent`, with keywords alone and with a scripted classifier."""

import json

import pytest
from click.testing import CliRunner

from stanchion.cli import main
from support.gateway import KEY
from support.model import ModelServer, Say

ROWS = (
    "text,label\n"
    "I want to complain,escalate\n"
    "电梯里有焦味,escalate\n"
    "Where is the complaints form?,quick\n"
    "Renew my contract,deep\n"
    "When is lunch? Write to ann@example.org,quick\n"
)
KEYWORDS = {"escalate": ["complain"], "deep": ["contract"]}
NEVER_CALLED = "http://127.0.0.1:1/v1"


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(rows, *options, url=NEVER_CALLED, name="desk", agent=None, **triage):
        settings = {"key": KEY, "triage": {"keywords": KEYWORDS, **triage}, **(agent or {})}
        config = {
            "models": {name: {"base_url": url, "price": {"input": 1}} for name in ("small", "big")},
            "agents": {"desk": settings},
            "approvers": {"person": {"token": "an-approver-token-0123456789"}},
        }
        (tmp_path / "stanchion.yaml").write_text(json.dumps(config))
        (tmp_path / "rows").write_bytes(rows.encode())
        return CliRunner().invoke(main, ["eval", "rows", "--agent", name, *options])

    return run


def test_it_prints_both_rates_and_the_missed_rows_and_fails_under_the_required_recall(evaluate):
    result = evaluate(ROWS, "--min-recall", "0.51")
    assert result.exit_code == 1
    assert "Recall of escalations: 50.0% (1 of 2)" in result.stdout
    assert "False escalation rate: 33.3% (1 of 3)" in result.stdout
    assert "Missed: rows, line 3, sent to deep: 电梯里有焦味" in result.stdout
    assert "under the required 51%" in result.stderr
    assert evaluate(ROWS, "--min-recall", "0.5").exit_code == 0


@pytest.mark.parametrize(
    "rows",
    [
        "\ufeffLabel;Text\r\nTRUE;I complain\r\n1;Smoke\r\nno;Lunch?\r\n",
        (
            '{"text": "I complain", "label": true}\n{"text": "Smoke", "label": 1}\n'
            '{"text": "Lunch?", "label": false}\n'
        ),
    ],
)
def test_labels_may_say_only_whether_to_escalate(evaluate, rows):
    report = json.loads(evaluate(rows, "--json").stdout)
    assert (report["recall"], report["false_escalation_rate"]) == (0.5, 0)
    assert report["labels"]["ordinary"] == {"to_quick": 0, "to_deep": 1, "to_escalate": 0}


@pytest.mark.parametrize(
    ("rows", "name", "cause"),
    [
        (ROWS + "Hello,urgent\n", "desk", "line 7: `label` must be"),
        (ROWS + ",escalate\n", "desk", "line 7: `text` is empty"),
        ("text,label\nHello,quick\n", "desk", "no row is labelled escalate"),
        (ROWS, "dsek", "Those with it: desk"),
    ],
)
def test_a_mistake_is_named(evaluate, rows, name, cause):
    result = evaluate(rows, "--min-recall", "1", name=name)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_the_classifier_sees_redacted_text_and_no_state_is_touched(evaluate, tmp_path):
    def classify(seen):
        lane = "escalate" if "焦味" in seen.text else "quick"
        return json.dumps({"lane": lane, "confidence": 0.9})

    agent = {"mode": "observe", "models": ["big"], "budget": {"day_steps": 1}}
    with ModelServer(classify) as model:
        options = {"url": model.openai_url, "agent": agent, "classifier": {"model": "small"}}
        result = evaluate(ROWS, "--json", "--min-recall", "1", **options)
    assert result.exit_code == 0, result.output
    assert json.loads(result.stdout)["labels"] == {
        "quick": {"to_quick": 1, "to_deep": 0, "to_escalate": 1},
        "deep": {"to_quick": 0, "to_deep": 1, "to_escalate": 0},
        "escalate": {"to_quick": 0, "to_deep": 0, "to_escalate": 2},
    }
    assert len(model.requests) == 3
    assert "Write to <EMAIL_ADDRESS_" in model.last.text
    assert not (tmp_path / "state").exists()


def test_a_classifier_that_is_down_does_not_pass_for_perfect_recall(evaluate):
    with ModelServer(Say(status=401)) as model:
        options = {"url": model.openai_url, "classifier": {"model": "small"}}
        result = evaluate(ROWS, "--min-recall", "1", **options)
    assert result.exit_code == 1
    assert "for want of an answer: 3" in result.stdout
    assert "only because the classifier gave no answer" in result.stderr


def test_what_must_stay_in_house_does_not_reach_an_outside_classifier(evaluate):
    rows = "text,label\nPay into GB82WEST12345698765432,quick\n"
    with ModelServer() as model:
        options = {"url": model.openai_url, "classifier": {"model": "small"}}
        result = evaluate(rows, "--json", agent={"in_house": {"types": ["IBAN_CODE"]}}, **options)
    assert json.loads(result.stdout)["unanswered"] == 1
    assert not model.requests
