"""Who may see and do what."""

import re

import pytest

from support.desk import EMAIL, END_USER, token
from support.redis import wait_until


def routes(desk, method):
    paths = desk.http.get("/openapi.json").json()["paths"]
    return [path for path, methods in paths.items() if method in methods and "/api/" in path]


@pytest.mark.parametrize("key", [None, "wrong", token("support")])
def test_no_route_opens_without_an_approvers_token(desk, key):
    headers = {"authorization": f"Bearer {key}"} if key else {}
    for method in ("get", "post", "delete"):
        for path in routes(desk, method):
            answer = desk.http.request(method, re.sub(r"\{.*?\}", "x", path), headers=headers)
            assert answer.status_code == 401, path


def test_a_viewer_sees_no_real_value_anywhere(desk):
    aside = "a remark that no detector knows"
    # With the same arguments as another test's call, it would collect that one's approval.
    proposed = desk.propose(f"Write to {EMAIL}, {aside}", "send_email", {"to": EMAIL, "n": 3})
    desk.post(f"holds/{proposed['id']}/deny", note=f"{EMAIL} {aside}").raise_for_status()
    ran = desk.hold(session=proposed["session"], contact=EMAIL)
    desk.post(f"holds/{ran}/approve", note=aside).raise_for_status()
    wait_until(lambda: desk.show(ran)["result"], "the result")
    said = {"text": aside}
    escalated = desk.plant(
        kind="escalation", tool="escalation", arguments=said, redacted_arguments=said
    )
    mark = {"detector": "injection", "fault": "miss", "text": f"{EMAIL} {aside}"}
    desk.post("marks", agent="support", session="s", **mark).raise_for_status()
    paths = [path for path in routes(desk, "get") if "{" not in path] + [
        *(f"/api/holds/{id}" for id in (proposed["id"], ran, escalated)),
        *(f"/api/holds?status={status}" for status in ("denied", "done")),
        "/api/queue?decided=true",
        f"/api/sessions/{proposed['session']}",
        "/api/marks/export/injection",
    ]

    def seen_by(who):
        headers = {"authorization": f"Bearer {token(who)}"}
        return "".join(desk.http.get(path, headers=headers).text for path in paths)

    by_approver, by_viewer = seen_by("ana"), seen_by("viewer")
    assert proposed["id"] in by_viewer
    for real in (EMAIL, END_USER, aside):
        assert real in by_approver
        assert real not in by_viewer
    record = desk.get(f"sessions/{proposed['session']}").json()["steps"][0]["id"]
    assert desk.post("marks/original", "viewer", record=record, excerpt=0).status_code == 403


@pytest.mark.parametrize(
    "command, body",
    [
        *[(command, {}) for command in ("approve", "deny", "undo", "claim", "close")],
        ("resolve", {"outcome": "done"}),
        ("reply", {"text": "x"}),
    ],
)
def test_only_those_in_scope_decide(desk, command, body):
    id = desk.hold("send_email")
    answers = [
        desk.post(f"holds/{id}/{command}", w, **body) for w in ("viewer", "refunds", "outsider")
    ]

    assert [answer.status_code for answer in answers] == [403, 404, 404]
    assert desk.show(id)["status"] == "pending"


def test_other_agents_do_not_exist_for_a_limited_approver(desk):
    hold = desk.propose("Refund me", "refund", {"order": "2"})
    desk.chat("Hello", agent="other").raise_for_status()

    assert desk.show(hold["id"], "refunds")["commands"]
    for path in (
        "holds",
        "queue",
        "agents",
        "sessions",
        "sample",
        "stats",
        "policy",
        "marks",
        "me",
    ):
        for query in ({}, {"agent": "support"}):
            assert "support" not in desk.get(path, "outsider", **query).raise_for_status().text
    for path in ("agents/support", f"sessions/{hold['session']}", f"holds/{hold['id']}"):
        assert desk.get(path, "outsider").status_code == 404
    assert desk.post("agents/support/pause", "outsider").status_code == 404
    assert desk.post("policy/try-text", "outsider", agent="support", text="").status_code == 404


def test_pausing_takes_an_approver_and_is_audited(desk):
    assert desk.post("agents/other/pause", "viewer").status_code == 403
    assert desk.post("agents/other/pause", "ben").json()["paused"] is True
    refused = desk.chat("Hello", agent="other")
    assert desk.post("agents/other/resume", "ben").json()["paused"] is False

    assert refused.status_code == 403
    assert desk.chat("Hello", agent="other").status_code == 200
    assert {("pause", "ben"), ("resume", "ben")} <= desk.audited()


@pytest.mark.parametrize(
    "command, body, event",
    [
        ("grant", {"period": "session", "steps": 1}, "grant_budget"),
        ("reset-session", {}, "reset_session"),
    ],
)
def test_only_an_admin_lets_a_spent_session_go_on(desk, command, body, event):
    def chat():
        return desk.chat("Hello", agent="other", session=command).status_code

    assert desk.post(f"agents/other/{command}", session=command, **body).status_code == 403
    assert (chat(), chat()) == (200, 403)
    desk.post(f"agents/other/{command}", "root", session=command, **body).raise_for_status()
    assert (chat(), chat()) == (200, 403)
    assert (event, "root") in desk.audited()
