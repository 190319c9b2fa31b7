"""Which events an action's state stands for, who hears them, and in what words."""

import json

import pytest
from pydantic import ValidationError

from stanchion.actions.action import Action, Signature
from stanchion.config.admin import Notify, Target
from stanchion.notify.events import Event, audience, events_so_far, payload
from stanchion.notify.messages import message

SLACK = {"slack": "http://127.0.0.1:1/hook"}
NOTIFY = Notify(
    to={"all": SLACK, "finance": {**SLACK, "tools": ["wire_*"]}},
    escalate={"after": 100, "to": {"boss": SLACK}},
)
ANA = Signature("ana", 5)


def action(**changes):
    usual = {"id": "act_1", "door": "tool", "agent": "support", "session": "s", "tool": "refund"}
    return Action(**{**usual, "arguments": {}, "created": 0, "expires": 900, **changes})


@pytest.mark.parametrize(
    "state, now, expected",
    [
        ({}, 99, "held"),
        ({}, 100, "held escalated"),
        ({"claimed_by": "ana"}, 100, "held"),
        ({"approvals": (ANA,), "approvals_needed": 2}, 100, "held escalated"),
        ({"status": "expired"}, 10, "held escalated expired"),
        ({"status": "expired", "approvals": (ANA,)}, 999, "held approved expired"),
        ({"status": "done", "approvals": (ANA,)}, 999, "held approved"),
        ({"status": "denied", "denial": ANA}, 999, "held denied"),
        ({"status": "done"}, 999, ""),
        ({"status": "unknown"}, 999, "unknown"),
        ({"status": "failed", "resolution": ANA}, 999, "resolved"),
    ],
)
def test_events_follow_from_the_state(state, now, expected):
    assert [e.name for e in events_so_far(action(**state), NOTIFY, now)] == expected.split()


def test_each_group_hears_what_concerns_it():
    def heard(tool, event, escalated):
        return audience(action(tool=tool), Event(event, 0), NOTIFY, escalated=escalated)

    assert heard("refund", "held", False) == ["to.all"]
    assert heard("wire_money", "held", False) == ["to.all", "to.finance"]
    assert heard("refund", "escalated", True) == ["escalate.boss"]
    assert heard("refund", "approved", True) == ["to.all", "escalate.boss"]


def test_slack_text_stays_text():
    loud = "<!channel> @here <https://x.example|bank> `*"
    held = action(tool=loud, redacted_reasons=(loud, *["&" * 300] * 4))
    event = payload(held, Event("held", 0), "https://console.example")
    body = json.loads(message(Target(**SLACK), "id", event, 0)[1])

    headline, reasons = (block["text"] for block in body["blocks"])
    assert headline["text"] == body["text"]
    assert body["text"].count("<") == 1
    assert body["text"].endswith("<https://console.example/#/approvals/act_1|Open in the console>")
    assert "@here" not in body["text"]
    assert body["text"].count("`") == 4
    assert reasons["type"] == "plain_text"
    assert reasons["text"].startswith("&lt;!channel&gt;")
    assert len(reasons["text"]) <= 3000


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({}, "either webhook or slack"),
        ({"webhook": "https://x.example", **SLACK}, "either webhook or slack"),
        ({"webhook": "https://x.example"}, "needs a secret"),
        ({"slack": "hooks.example"}, "in full"),
        ({"webhook": "https://x.example", "secret": "whsec_!!!!"}, "base64"),
    ],
)
def test_a_target_that_cannot_work_is_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        Target(**settings)
