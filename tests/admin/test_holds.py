"""Deciding holds through the admin API of a running gateway."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.desk import EMAIL, END_USER
from support.redis import wait_until


def test_an_approver_sees_what_it_takes_to_judge(desk):
    hold = desk.propose(f"Send my invoice to {EMAIL}", "send_email", {"to": EMAIL, "n": 2**70})
    shown = desk.show(hold["id"])

    assert (hold["status"], hold["agent"], hold["user"]) == ("pending", "support", END_USER)
    assert hold["arguments"] == {"to": EMAIL, "n": 2**70}
    assert hold["reasons"]
    assert shown["context"]["user_request"] == f"Send my invoice to {EMAIL}"
    source = next(e for e in shown["context"]["evidence"] if e["argument"] == "to")
    assert (source["origin"], source["destination"]) == ("user", True)
    assert shown["may_sign"] == ["ana", "ben", "root"]
    assert shown["commands"] == ["approve", "deny", "allow"]


def test_an_approval_stays_visible_until_it_is_collected(desk):
    id = desk.propose("Refund me", "refund", {"order": "1"})["id"]
    approved = desk.post(f"holds/{id}/approve", note="fine").json()

    assert [(s["approver"], s["note"]) for s in approved["approvals"]] == [("ana", "fine")]
    queue = {line["id"]: line["status"] for line in desk.get("queue").json()["holds"]}
    assert queue[id] == "approved"
    assert desk.post(f"holds/{id}/deny").status_code == 409


def test_a_null_note_is_no_note(desk):
    def decide(id, decision, **body):
        return desk.post(f"holds/{id}/{decision}", note=None, **body).raise_for_status().json()

    escalated = desk.plant(kind="escalation", tool="escalation", arguments={"text": "Help"})
    assert desk.call("register", session="unnoted", drop=True).status_code == 504
    [lost] = [line for line in desk.get("queue").json()["holds"] if line["session"] == "unnoted"]

    assert decide(desk.hold(order="yes"), "approve")["approvals"][0]["note"] == ""
    assert decide(desk.hold(order="no"), "deny")["denial"]["note"] == ""
    assert decide(escalated, "close")["denial"]["note"] == ""
    assert decide(lost["id"], "resolve", outcome="done")["resolution"]["note"] == ""


def test_of_many_decisions_at_once_one_counts(desk):
    id = desk.hold(order="race")
    paths = [f"holds/{id}/{decision}" for decision in ("approve", "deny") * 4]
    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(answer.status_code for answer in pool.map(desk.post, paths))
    assert statuses == [200] + [409] * 7


def test_a_critical_call_needs_two_people_and_cannot_be_allowed_ahead(desk):
    id = desk.hold("wire_money", amount=9)

    assert "allow" not in desk.show(id)["commands"]
    assert desk.post(f"holds/{id}/approve", allow_for=60).status_code == 409
    assert desk.post(f"holds/{id}/approve").json()["status"] == "pending"
    assert desk.post(f"holds/{id}/approve").status_code == 409
    assert desk.show(id)["may_sign"] == ["ben", "root"]
    assert not desk.service.calls("wire_money", amount=9)
    desk.post(f"holds/{id}/approve", "ben").raise_for_status()
    wait_until(lambda: desk.service.calls("wire_money", amount=9), "the call")


def test_a_tool_can_be_allowed_for_one_session(desk):
    id = desk.hold(session="trusted")
    desk.post(f"holds/{id}/approve", allow_for=60).raise_for_status()

    assert desk.call("refund", session="trusted", order="next").json()["status"] == "ok"
    assert desk.call("send_email", session="trusted", to="a").status_code == 202
    assert desk.call("refund", session="another", order="next").status_code == 202


def test_an_unknown_outcome_waits_in_the_queue_to_be_resolved(desk):
    assert desk.call("register", session="lost", drop=True).status_code == 504
    [line] = [line for line in desk.get("queue").json()["holds"] if line["session"] == "lost"]
    path = f"holds/{line['id']}/resolve"

    assert desk.post(path, outcome="maybe").status_code == 400
    assert desk.post(path, outcome="not_done").json()["status"] == "failed"
    assert desk.post(path, outcome="done").status_code == 409


def test_a_write_is_undone_by_someone_who_may_run_the_compensating_tool(desk):
    id = desk.hold(order="to-undo")
    desk.post(f"holds/{id}/approve").raise_for_status()
    wait_until(lambda: desk.show(id)["commands"] == ["undo"], "the write")

    assert desk.post(f"holds/{id}/undo", "refunds").status_code == 403
    undo = desk.post(f"holds/{id}/undo").json()
    assert (undo["status"], undo["undoes"]) == ("done", id)
    assert desk.post(f"holds/{id}/undo").status_code == 409
    assert len(desk.service.calls("recharge", order="to-undo")) == 1


def test_an_escalated_request_belongs_to_whoever_claims_it(desk):
    id = desk.plant(kind="escalation", tool="escalation", arguments={"text": "It caught fire"})

    assert desk.post(f"holds/{id}/approve").status_code == 409
    assert desk.post(f"holds/{id}/claim").json()["claimed_by"] == "ana"
    assert desk.post(f"holds/{id}/reply", "ben", text="Mine").status_code == 409
    assert desk.post(f"holds/{id}/reply", text="We will call.").json()["result"] == "We will call."


def test_half_a_character_in_the_arguments_breaks_no_view(desk):
    id = desk.plant(tool="refund", arguments={"memo": "cut \ud83d"})

    assert desk.show(id)["fields"][0]["text"] == "cut \ud83d"
    assert desk.get("queue").status_code == desk.get("holds").status_code == 200


def test_pages_reach_every_hold_once(desk):
    made = {desk.hold("send_email", agent="other") for _ in range(3)}
    seen, offset = [], 0
    while offset is not None:
        page = desk.get("holds", "outsider", limit=2, offset=offset).json()
        seen += [hold["id"] for hold in page["holds"]]
        offset = page["next"]
    assert made <= set(seen)
    assert len(seen) == len(set(seen))


@pytest.mark.parametrize("body", [b"{", b"[]", b'{"notes": ""}', b"\xff", b"[" * 100_000])
def test_a_malformed_decision_decides_nothing(desk, body):
    id = desk.hold()
    headers = desk.get("me").request.headers
    answer = desk.http.post(f"/api/holds/{id}/approve", content=body, headers=headers)

    assert answer.status_code == 400
    assert answer.json()["error"]["message"]
    assert desk.show(id)["status"] == "pending"
