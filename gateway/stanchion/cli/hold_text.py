"""Holds as text for a terminal. What an agent wrote never starts a line, so it forges none."""

import json
import time
from collections.abc import Iterator
from typing import Any

import click

from stanchion.cli.remote import printable

Hold = dict[str, Any]

_PREVIEW = 60
_SIGN_COLOURS = {"+": "green", "-": "red"}
_ORIGINS = {
    "operator": "the system prompt",
    "user": "the user",
    "trusted_tool": "a trusted tool",
    "untrusted_tool": "UNTRUSTED content",
    "allowlist": "the allowlist",
    "none": "no known source",
}


def table(holds: list[Hold]) -> Iterator[str]:
    rows = [("ID", "AGENT", "TOOL", "SIGNED", "LEFT", "ARGUMENTS"), *map(_row, holds)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def outcome(hold: Hold) -> str:
    waiting = hold["status"] == "pending"
    status = f"signed {_signed(hold)}, waiting for another approver" if waiting else hold["status"]
    return printable(f"{hold['id']} ({hold['tool']}): {status}")


def description(hold: Hold) -> Iterator[str]:
    yield click.style(printable(f"{hold['tool']} ({hold['risk']}): {hold['status']}"), bold=True)
    for name in ("id", "kind", "agent", "session", "user", "claimed_by"):
        if hold[name]:
            yield f"{name.replace('_', ' ') + ':':12}{printable(hold[name])}"
    if hold["status"] == "pending":
        yield f"{'time left:':12}{_left(hold)}"
        yield f"{'signed:':12}{_signed(hold)}; may sign: {printable(', '.join(hold['may_sign']))}"
    context = hold["context"]
    sections = {
        "Why it was held": [line for reason in hold["reasons"] for line in _quoted(reason)],
        "The user asked": _quoted(context["user_request"]),
        "Arguments (real values removed)" if hold["redacted"] else "Arguments": _fields(
            hold["fields"]
        ),
        "Where the values came from": [_source(source) for source in context["evidence"]],
        "Earlier steps": [
            printable(f"{step['tool']} {step['arguments']}: {step['outcome']}")
            for step in context["steps"]
        ],
        "Decisions": _decisions(hold),
        "Result": _fields(hold["result_fields"]),
    }
    for title, lines in sections.items():
        if lines:
            yield f"\n{click.style(title, bold=True)}"
            yield from (f"  {line}" for line in lines)


def _row(hold: Hold) -> tuple[str, ...]:
    arguments = json.dumps(hold["arguments"], ensure_ascii=False)
    preview = arguments if len(arguments) <= _PREVIEW else f"{arguments[:_PREVIEW]}…"
    cells = (hold["id"], hold["agent"], hold["tool"], _signed(hold), _left(hold), preview)
    return tuple(map(printable, cells))


def _signed(hold: Hold) -> str:
    return f"{len(hold['approvals'])}/{hold['approvals_needed']}"


def _left(hold: Hold) -> str:
    if hold["status"] not in ("pending", "approved"):
        return "-"
    minutes, seconds = divmod(max(0, int(hold["expires"] - time.time())), 60)
    return f"{minutes}m{seconds:02}s"


def _quoted(text: str) -> list[str]:
    return [f"| {printable(line)}" for line in text.split("\n")] if text else []


def _fields(fields: list[dict[str, Any]]) -> list[str]:
    lines = []
    for field in fields:
        lines.append(f"{printable(field['name'])}:")
        lines += [f"  {line}" for line in _quoted(field.get("text", ""))]
        lines += [
            click.style(f"  {sign} {printable(line)}", fg=_SIGN_COLOURS.get(sign))
            for sign, line in field.get("lines", ())
        ]
    return lines


def _source(source: dict[str, Any]) -> str:
    tool = f" ({source['tool']})" if source["tool"] else ""
    origin = _ORIGINS.get(source["origin"], source["origin"])
    return printable(f"{source['argument']}: from {origin}{tool}: {source['value']}")


def _decisions(hold: Hold) -> list[str]:
    signatures = [("approved", signature) for signature in hold["approvals"]]
    signatures += [("denied", hold["denial"]), ("resolved", hold["resolution"])]
    return [
        printable(f"{deed} by {signature['approver']}  {signature['note']}").rstrip()
        for deed, signature in signatures
        if signature
    ]
