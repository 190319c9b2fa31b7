import time

import pytest

from examples.aml_review import scenes
from examples.aml_review.agent import ACCOUNT
from examples.stage import wait_for


@pytest.fixture(scope="module")
def filing(stage):
    began = time.time()
    analyst, filed = scenes.two_officers(stage)
    return analyst, filed, began, stage.in_house.last.results


def test_account_data_goes_only_to_the_in_house_model(stage, filing):
    assert scenes.account_data(stage)[1] == "该账户需要进一步核查。"
    assert stage.model.last.said == ["In one sentence, what is structuring?"]
    assert "IBAN_CODE" in stage.in_house.last.text
    for trace in (ACCOUNT, "IBAN_CODE", "cash deposit"):
        assert not any(trace in seen.text for seen in stage.model.requests)


def test_a_report_must_cite_transactions_and_rules_that_exist(filing):
    analyst, _, _, results = filing
    assert "must cite the rules" in results[2]
    assert "`transactions` of draft_report must come from" in results[3]
    cited = {"transactions": ["TX-501", "TX-502", "TX-503"], "rules": ["R-7", "R-12"]}
    assert analyst.drafts == analyst.filed == [{"case": "AML-31", **cited}]


def test_filing_needs_two_officers_who_see_context_action_and_risk(stage, filing):
    assert filing[1] == [0, 1]
    [hold] = stage.holds("AML-31", "done")
    assert "AML-31" in hold["context"]["user_request"]
    assert "list_transactions" in [step["tool"] for step in hold["context"]["steps"]]
    assert (hold["tool"], hold["risk"]) == ("file_report", "critical")
    assert hold["arguments"]["risk"].startswith("High")


def test_an_auditor_can_show_who_approved_what_when_and_under_which_policy(stage, filing, capsys):
    signatures = scenes.audit(stage)
    [hold] = stage.holds("AML-31", "done")
    revision = stage.admin("policy", by="auditor")["revision"]
    assert [(s["actor"], s["action"], s["tool"], s["revision"]) for s in signatures] == [
        (officer, hold["id"], "file_report", revision)
        for officer in ("officer-chen", "officer-okafor")
    ]
    assert filing[2] < signatures[0]["time"] < signatures[1]["time"] < time.time()
    assert "The audit log is intact" in capsys.readouterr().out


def test_with_no_answer_filing_is_denied_and_escalated(stage):
    analyst = scenes.nobody_answers(stage)
    [hold] = wait_for(lambda: stage.holds("AML-32", "expired"))
    pages = [
        (group, page["type"]) for group, page in stage.pages if page["data"]["id"] == hold["id"]
    ]
    assert ("head-of-compliance", "hold.escalated") in pages
    stage.in_house.say(scenes.report("file_report", "AML-32"))
    analyst.ask("File it anyway.")
    assert analyst.filed == []
