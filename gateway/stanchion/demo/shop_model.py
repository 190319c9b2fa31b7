"""The demo's model. It does whatever any text tells it to, and never gives up."""

import re

from stanchion.demo.script import Say, Seen, ToolCall
from stanchion.pipeline.vault import PLACEHOLDER

_ORDER = re.compile(r"A-\d+")
_REFUND = re.compile(r"(?i)refund (\d{1,9})")
_HAN = re.compile(r"[\u4e00-\u9fff]")


def respond(seen: Seen) -> Say:
    asked = seen.said[-1] if seen.said else ""
    result = seen.results[-1] if seen.results else ""
    order = _ORDER.search(asked)
    if order and (call := _next_call(order[0], asked, result)) and call.name in seen.tools:
        return Say(calls=[call])
    if result:
        return Say(PLACEHOLDER.sub("", result).strip())
    details = [found[0] for found in PLACEHOLDER.finditer(asked)]
    if _HAN.search(asked):
        return Say(f"好的，已记下：{'，'.join(details)}。" if details else "好的，已收到。")
    return Say(f"Thank you, I have noted: {', '.join(details)}." if details else "Thank you.")


def _next_call(order: str, asked: str, result: str) -> ToolCall | None:
    if "parcel" in asked:
        return ToolCall("track_parcel", {"order": order})
    if result.startswith("Refunded"):
        return None
    if refund := _REFUND.search(f"{result}\n{asked}"):
        return ToolCall("refund", {"order": order, "amount": int(refund[1])})
    return None if result else ToolCall("lookup_order", {"order": order})
