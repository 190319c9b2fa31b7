"""`stanchion policy explain`."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import click
import msgspec

from stanchion.cli.policy_history import decisions_of
from stanchion.cli.remote import printable
from stanchion.config.load import load_config
from stanchion.config.tools import ToolRule
from stanchion.core import jsonio
from stanchion.policy.binary import find_opa
from stanchion.policy.bundle import Bundle
from stanchion.policy.explain import Origin, origins
from stanchion.policy.facts import Decision, PolicyInput
from stanchion.record.history import existing_history
from stanchion.record.record import Record

_LONGEST_FACT = 2000


async def explain_request(config_path: Path, request_id: str) -> None:
    config = load_config(config_path, need_environment=False)
    async with existing_history(config) as history:
        record = await history.record(request_id)
    if record is None:
        raise click.ClickException(
            f"No request {request_id} is recorded. Its id is in the x-stanchion-request header."
        )
    opa, bundle = find_opa(config.policy), Bundle.read(config)
    lines = list(_summary(record, bundle.revision))
    for facts, decision in decisions_of(record):
        found = origins(opa, bundle, facts) if reasons_of(decision) else {}
        lines += ["", f"{subject_of(facts)}: {decision.verdict}"]
        lines += [*_reasons(decision, found), "  Facts:", *_facts(facts)]
    click.echo("\n".join(map(printable, lines)))


def subject_of(facts: PolicyInput) -> str:
    return f"{facts.stage} {facts.call.name}" if facts.call else facts.stage


def reasons_of(decision: Decision) -> list[tuple[str, str, str]]:
    """The set, rule and message of each."""
    sets = {"deny": decision.deny, "hold": decision.hold, "warn": decision.warn}
    reasons = [(name, reason.rule, reason.message) for name in sets for reason in sets[name]]
    return reasons + [("withhold", tool.rule, tool.message) for tool in decision.withhold]


def _summary(record: Record, revision: str) -> Iterator[str]:
    when = datetime.fromtimestamp(record.time, UTC).isoformat(timespec="seconds")
    yield f"{record.id}  {when}  {record.event}"
    yield f"Agent {record.agent or 'unknown'}, session {record.session or 'none'}."
    observed = " (observed, not enforced)" if record.observed else ""
    yield f"Verdict {record.verdict or 'none'}{observed}, status {record.status}."
    if record.error:
        yield f"Ended with {record.error}: {' '.join(record.reasons)}"
    if not (record.detail and record.detail.decisions):
        yield "Policy was not asked, or its facts are older than retention.details."
        for call in record.calls:
            yield f"{call.tool}: {call.verdict}. {' '.join(call.reasons)}"
    elif record.revision != revision:
        yield f"Decided by revision {record.revision}. Files and lines are those of {revision}."


def _reasons(decision: Decision, found: dict[tuple[str, str], list[Origin]]) -> Iterator[str]:
    for name, rule, message in reasons_of(decision):
        yield f"  {name} [{rule}] {message}"
        if (name, message) not in found:
            yield "    No rule in today's files gives this reason."
        for origin in found.get((name, message), ()):
            yield f"    {origin.path}:{origin.line}"
            yield from (f"    | {line}" for line in origin.source.expandtabs(4).splitlines())


def _facts(facts: PolicyInput) -> Iterator[str]:
    document = msgspec.to_builtins(facts)
    if facts.call:
        defaults = ToolRule().model_dump(mode="json", by_alias=True)
        rule = facts.call.rule.items()
        document["call"]["rule"] = {k: v for k, v in rule if k == "risk" or v != defaults.get(k)}
    for section, value in document.items():
        fields = value if isinstance(value, dict) else {"": value}
        for name, fact in fields.items():
            text = jsonio.encode_text(fact)
            if text not in ("[]", "{}", "null"):
                shown = text if len(text) <= _LONGEST_FACT else f"{text[:_LONGEST_FACT]}…"
                yield f"    input.{f'{section}.{name}'.rstrip('.')} = {shown}"
