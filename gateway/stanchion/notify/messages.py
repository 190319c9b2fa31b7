"""An event in each target's format. Free of I/O."""

import base64
import hmac
import html
import re

from stanchion.config.admin import Target
from stanchion.core import jsonio
from stanchion.core.jsonio import JsonObject

_HEADLINES = {
    "hold.held": "Waiting for a decision",
    "hold.escalated": "Escalated, as nobody answered",
    "hold.approved": "Approved",
    "hold.denied": "Denied",
    "hold.expired": "Expired, so it will not run",
    "hold.unknown": "Outcome unknown, please check",
    "hold.resolved": "Outcome resolved",
}
_SUBJECTS = {
    "call": "{tool} from {agent}",
    "definition": "a new definition of {tool}",
    "escalation": "a request to {agent}",
    "reply": "a reply from {agent}",
}
_LONGEST_SECTION = 3000  # Slack refuses more


def message(target: Target, id: str, event: JsonObject, now: float) -> tuple[dict[str, str], bytes]:
    """The headers and the body to POST."""
    headers = {"content-type": "application/json"}
    if target.slack:
        return headers, jsonio.encode(_slack(event))
    # The Standard Webhooks signature, which has verifiers in most languages.
    body = jsonio.encode(event)
    signature = hmac.digest(target.signing_key, f"{id}.{int(now)}.".encode() + body, "sha256")
    return {
        **headers,
        "webhook-id": id,
        "webhook-timestamp": str(int(now)),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }, body


def _slack(event: JsonObject) -> JsonObject:
    """Services that know no blocks show `text` alone, so only plain text blocks hold free text."""
    hold = event["data"]
    subject = _SUBJECTS[hold["kind"]].format(tool=_code(hold["tool"]), agent=_code(hold["agent"]))
    by = f" by {', '.join(map(_code, hold['by']))}" if hold["by"] else ""
    link = f"<{_escaped(hold['url'])}|Open in the console>"
    text = f"{_HEADLINES[event['type']]}{by}: {subject}. {link}"
    blocks = [_section("mrkdwn", text, verbatim=True)]
    if event["type"] in ("hold.held", "hold.escalated") and hold["reasons"]:
        blocks.append(_section("plain_text", _escaped("\n".join(hold["reasons"])), emoji=False))
    return {"text": text, "blocks": blocks}


def _section(kind: str, text: str, **options: bool) -> JsonObject:
    return {"type": "section", "text": {"type": kind, "text": text[:_LONGEST_SECTION], **options}}


def _code(name: str) -> str:
    """A name that can neither leave its code span nor mention anyone."""
    return "`" + re.sub(r"[^\w.@-]|(?<!\w)@", "_", name) + "`"


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)
