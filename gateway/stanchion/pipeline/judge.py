"""The behavior stage: the facts about one tool call, and policy's decision on it."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from stanchion.actions.action import Action, Context, EarlierStep, Evidence, Kind
from stanchion.config.tools import ToolRule
from stanchion.core import jsonio
from stanchion.core.errors import Malformed
from stanchion.core.ids import new_id
from stanchion.core.jsonio import Json, JsonObject
from stanchion.pipeline.identity import ToolProfile
from stanchion.pipeline.intake import EXCERPT
from stanchion.pipeline.memory import Step, StepStatus
from stanchion.pipeline.provenance import Tracer
from stanchion.pipeline.repeats import repeats
from stanchion.pipeline.restore import Restorer
from stanchion.pipeline.schemas import schema_errors
from stanchion.pipeline.screening import Screening
from stanchion.pipeline.transcript import Transcript
from stanchion.policy import facts
from stanchion.policy.facts import CallFacts, Decision, Reason, Repeats, Source, Unrestored
from stanchion.policy.parsers import parse_arguments
from stanchion.record.record import CallRecord, Excerpt

_STEPS_SHOWN = 12
_LONGEST_REQUEST = 8000


@dataclass(slots=True)
class Proposal:
    id: str
    name: str
    rule: ToolRule
    arguments: JsonObject  # real values
    key: str
    record: CallRecord
    schema_errors: tuple[str, ...] = ()
    declared: bool = True
    read_only: bool = False  # its server says so, and is trusted to
    unrestored: tuple[Unrestored, ...] = ()
    sources: tuple[Source, ...] | None = None
    evidence: tuple[Evidence, ...] = ()
    tainted: bool | None = None  # None: as the session is now
    repeats: Repeats = field(default_factory=Repeats)
    action_id: str = ""  # set aside for its hold
    judged: bool = field(default=False, repr=False)


class Judge:
    def __init__(self, screening: Screening, transcript: Transcript) -> None:
        self._exchange = screening.exchange
        self._screening = screening
        self._transcript = transcript
        self._vault = screening.vault
        self._restorer = Restorer(self._vault, transcript, self._exchange.agent.allowed_hosts)

    def propose(
        self,
        id: str,
        wire_name: str,
        arguments: JsonObject | None,
        schema: JsonObject | None,
        *,
        read_only: bool = False,
    ) -> Proposal:
        tool = self._exchange.profile.tool(wire_name)
        rule = _rule(tool, read_only)
        real, unrestored = self._restorer.arguments(arguments or {}, rule)
        errors = schema_errors(schema, real) if schema else ()
        if arguments is None:
            errors = ("the arguments are not a JSON object",)
        shown = tool.name if tool.known else self._vault.conceal(tool.name, 128)
        record = CallRecord(shown, "deny", risk=rule.risk, known=tool.known)
        record.call_id = self._exchange.session_id(id) if id else ""
        key = Transcript.key(self._exchange, tool.name, real)
        return Proposal(id, tool.name, rule, real, key, record, errors, True, read_only, unrestored)

    async def decide(self, call: Proposal, *, count_repeats: bool = True) -> Decision:
        """Asked again after an approval, it judges the same facts under the rules of the moment."""
        exchange, transcript = self._exchange, self._transcript
        tool = exchange.profile.tool(call.name)
        rule = call.rule = _rule(tool, call.read_only)
        sources, call.evidence = self._tracer.trace(call.arguments, rule)
        if call.sources is None or call.tainted is None:
            call.sources = sources
        if count_repeats:
            writes = lambda name: exchange.profile.tool(name).writes  # noqa: E731
            call.repeats = repeats(transcript.this_turn(), call.key, writes)
        session = self._screening.session
        standing = await exchange.gateway.actions.standing(session.agent, session.id, call.name)
        state = self._screening.session_facts()
        decision = await exchange.decide(
            replace(
                state,
                tainted=state.tainted if call.tainted is None else call.tainted,
                degraded=standing.degraded,
                unknown_outcome=standing.unknown_outcome,
            ),
            CallFacts(
                name=call.name,
                args=call.arguments,
                rule={**tool.rule_facts, "risk": rule.risk},
                declared=call.declared,
                schema_errors=call.schema_errors,
                sources=call.sources,
                parsed=parse_arguments(rule, call.arguments),
                unrestored=call.unrestored,
                steps=self._required(rule),
                repeats=call.repeats,
                granted=standing.granted,
            ),
        )
        self.record(call, decision)
        return decision

    def record(self, call: Proposal, decision: Decision) -> None:
        exchange, record = self._exchange, call.record
        record.verdict = decision.verdict
        record.reasons = self.concealed(decision.reasons)
        record.rules = tuple(reason.rule for reason in decision.reasons)
        exchange.record.warnings += self.concealed(decision.warn)
        exchange.verdict(decision.verdict)
        if not call.judged:
            call.judged = True
            exchange.record.calls.append(record)
            shown = self._vault.conceal(jsonio.encode_text(call.arguments), EXCERPT)
            exchange.detail.excerpts.append(Excerpt("tool_call", shown, record.tool))

    def concealed(self, reasons: tuple[Reason, ...]) -> tuple[str, ...]:
        return tuple([self._vault.conceal(reason.message) for reason in reasons])

    def step(self, call: Proposal, status: StepStatus) -> Step:
        return Step(
            call.id,
            call.name,
            call.key,
            call.arguments,
            self._transcript.turn,
            status,
            proposed=status == "released",
            action=call.record.action or call.action_id,
            tainted=bool(self._screening.session.marked("tainted")),
            sources=call.sources or (),
        )

    def action(self, call: Proposal, decision: Decision) -> Action:
        action = self.queued("call", call.name, call.arguments, decision, call.evidence)
        action.risk = call.rule.risk
        action.id = call.action_id or action.id
        return action

    def queued(
        self,
        kind: Kind,
        tool: str,
        arguments: JsonObject,
        decision: Decision,
        evidence: tuple[Evidence, ...] = (),
    ) -> Action:
        """An action for the approvers' queue, not yet stored."""
        exchange, now = self._exchange, time.time()
        steps = tuple(
            EarlierStep(step.tool, jsonio.encode_text(step.args)[:EXCERPT], step.status)
            for step in self._transcript.steps[-_STEPS_SHOWN:]
        )
        asked = self._transcript.user_request()[-_LONGEST_REQUEST:]
        return Action(
            id=new_id("hold"),
            kind=kind,
            door=exchange.door,
            agent=exchange.agent_name,
            user=exchange.user.id if exchange.user else None,
            user_roles=exchange.user.roles if exchange.user else (),
            session=self._screening.session.id,
            request=exchange.record.id,
            trace_id=exchange.record.trace_id,
            span_id=exchange.record.span_id,
            sampled=exchange.record.sampled,
            tool=tool,
            arguments=arguments,
            redacted_arguments=self._vault.conceal_json(arguments),
            reasons=tuple(decision.messages),
            redacted_reasons=self.concealed(decision.reasons),
            revision=exchange.revision.id,
            context=Context(asked, evidence, steps),
            approvals_needed=decision.approvals,
            created=now,
            expires=now + exchange.revision.config.holds.expire,
        )

    @cached_property
    def _tracer(self) -> Tracer:
        return Tracer(self._transcript.origins)

    def _required(self, rule: ToolRule) -> tuple[facts.Step, ...]:
        if not rule.requires:
            return ()
        tools = {requirement.tool for requirement in rule.requirements}
        return tuple(
            facts.Step(step.tool, step.args, step.status == "ok", _parsed(step.result))
            for step in self._transcript.steps
            if step.tool in tools and step.status not in ("refused", "pending")
        )


def _rule(tool: ToolProfile, read_only: bool) -> ToolRule:
    if read_only and "risk" not in tool.rule.model_fields_set:
        return tool.rule.model_copy(update={"risk": "read"})
    return tool.rule


def _parsed(result: str) -> Json:
    with suppress(Malformed):
        return jsonio.decode(result)
    return result
