"""The findings on a whole reply, and policy's decision on them."""

from stanchion.core.jsonio import JsonObject
from stanchion.dialects.view import Reply
from stanchion.doors.model.visit import Visit
from stanchion.pipeline.intake import EXCERPT
from stanchion.pipeline.review.whole import Ask, breaks_schema, fails_judge, misquotes
from stanchion.policy.facts import Decision, OutputFacts
from stanchion.record.record import Excerpt

CUT_SHORT = frozenset(("length", "max_tokens", "max_output_tokens"))
# A reply that is cut short or declined says so itself, and the SDKs act on that.
_UNFINISHED = CUT_SHORT | {"content_filter", "refusal", "pause_turn"}


def said(reply: Reply) -> list[str]:
    """For each choice."""
    return [
        "".join([text.value for text in reply.turn(choice).texts if not text.attached])
        for choice in range(reply.choices)
    ]


async def review(visit: Visit, reply: Reply, ask: Ask) -> list[str]:
    exchange, schema = visit.exchange, visit.request.output_schema
    settings, findings, texts = exchange.agent.output, visit.filters.findings, said(reply)
    if texts and texts[0]:
        exchange.detail.excerpts.append(Excerpt("reply", _excerpt(visit, texts[0])))
    final = not reply.calls and _UNFINISHED.isdisjoint(reply.finish_reasons)
    for choice, text in enumerate(texts):
        if final and schema is not None and _malformed(reply, choice, text, schema):
            findings["schema"] = None
        checked = settings.quotes != "unchecked" and (text or not reply.calls)
        if checked and misquotes(text, visit.transcript, settings, final, schema is not None):
            findings["quote"] = None
        if settings.judge and text:
            redacted = visit.intake.screening.vault.conceal(text, len(text))
            if await fails_judge(settings.judge, visit.redacted_user_turn(), redacted, ask):
                findings["judge"] = None
    return list(findings)


async def rule_on(visit: Visit, findings: list[str]) -> Decision:
    exchange, masked = visit.exchange, tuple(visit.filters.masked)
    exchange.record.output_findings = (*findings, *["masked"] * bool(masked))
    facts = OutputFacts(tuple(sorted(findings)), tuple(sorted(masked)))
    with exchange.phase("output"):
        decision = await exchange.decide(visit.intake.screening.session_facts(), facts)
        exchange.obey(decision, visit.conceal)
    return decision


def _malformed(reply: Reply, choice: int, text: str, schema: JsonObject) -> bool:
    declined = any(part.key == "refusal" for part in reply.turn(choice).texts)
    return not declined and breaks_schema(text, schema)


def _excerpt(visit: Visit, text: str) -> str:
    """The model's own words. They are scanned only if they may hold a value, or are exported."""
    exchange, filters = visit.exchange, visit.filters
    written = filters.originals.get(text)
    saw_values = exchange.observing or exchange.agent.in_house or filters.masked
    if written is None or saw_values or exchange.gateway.exports_content:
        return visit.intake.screening.vault.conceal(text, EXCERPT)
    return written[:EXCERPT]
