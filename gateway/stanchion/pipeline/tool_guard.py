"""The pipeline as the tool door uses it."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from stanchion.actions.action import Action
from stanchion.config.tools import ToolRule
from stanchion.core import jsonio
from stanchion.core.errors import Refusal
from stanchion.core.ids import new_id
from stanchion.core.jsonio import Json, JsonObject
from stanchion.pipeline.budget import BudgetSpent, Estimate, Spending
from stanchion.pipeline.documents import Document
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.intake import EXCERPT
from stanchion.pipeline.judge import Judge, Proposal
from stanchion.pipeline.memory import Origin, Step, StepStatus
from stanchion.pipeline.pieces import Piece
from stanchion.pipeline.proposals import find_proposal
from stanchion.pipeline.screening import Screening, definition_texts
from stanchion.pipeline.sessions import Session
from stanchion.pipeline.transcript import Transcript
from stanchion.policy.facts import Decision, Reason, RequestFacts, ToolFacts
from stanchion.record.record import CallRecord, Excerpt, Outcome
from stanchion.state.store import Amount

_ONE_STEP = Estimate(0, 0, 0, 1, None)


class ToolCall:
    def __init__(
        self, proposal: Proposal, session: Session, step: Step | None, *, has_session: bool
    ) -> None:
        self.proposal = proposal
        self.name = proposal.name
        self.arguments = proposal.arguments
        self.session = session.id
        self.has_session = has_session
        self.proposed = step is not None
        self.proposed_action = (step.action or None) if step else None

    @property
    def rule(self) -> ToolRule:
        return self.proposal.rule

    @property
    def record(self) -> CallRecord:
        return self.proposal.record


class ToolGuard:
    _judge: Judge
    _transcript: Transcript

    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange
        self._session: Session | None = None
        self._joined = False

    async def visible(self, definitions: Sequence[JsonObject]) -> list[JsonObject]:
        exchange = self.exchange
        pieces = []
        for definition in definitions:
            digest = exchange.digest(jsonio.encode_text(definition))
            prose = exchange.revision.scanner.description(
                digest, partial(definition_texts, definition)
            )
            tool = exchange.profile.tool(definition["name"])
            pieces.append(Piece(prose, digest, "tool_description", tool=tool))
        await exchange.revision.scanner.scan(pieces, exchange.profile.left_types)
        # A list belongs to no conversation: its values are masked, and never restored.
        screening = Screening(exchange, self._unlinked(), ())
        tools = tuple(screening.learn_tool(piece) for piece in pieces)
        decision = await exchange.decide(screening.session_facts(), RequestFacts(tools=tools))
        exchange.obey(_unheld(decision), screening.vault.conceal)
        withheld = screening.note_withheld(tools, decision)
        if exchange.observing:
            return list(definitions)
        return [
            _masked(definition, screening) if piece.scan.findings else definition
            for definition, piece, tool in zip(definitions, pieces, tools, strict=True)
            if tool.name not in withheld
        ]

    async def prepare(
        self,
        name: str,
        arguments: JsonObject,
        schema: JsonObject | None,
        *,
        read_only: bool = False,
    ) -> ToolCall:
        exchange = self.exchange
        tool = exchange.profile.tool(name)
        session, step = await self._join(Transcript.key(exchange, tool.name, arguments))
        screening = Screening(exchange, session, ())
        self._transcript = Transcript(exchange, session, None)
        self._judge = Judge(screening, self._transcript)
        id = step.id if step else new_id("call")
        proposal = self._judge.propose(id, name, arguments, schema, read_only=read_only)
        if exchange.observing or step:
            proposal.arguments = arguments
        # What the model was not seen to propose may have been steered by anything.
        proposal.tainted = step.tainted if step else True
        proposal.sources = step.sources if step else None
        proposal.record.counted = step is not None and step.status == "released"
        if step:
            proposal.unrestored = ()  # The model door has ruled on what is left in it.
        facts = RequestFacts(tools=(ToolFacts(tool.name),))
        decision = await exchange.decide(screening.session_facts(), facts)
        if decision.withhold:
            reasons = tuple(Reason(item.rule, item.message) for item in decision.withhold)
            self._judge.record(proposal, Decision("deny", deny=reasons))
            screening.note_withheld(facts.tools, decision)
            exchange.enforce(Refusal(" ".join(proposal.record.reasons)))
        return ToolCall(proposal, session, step, has_session=self._joined)

    async def judge(self, call: ToolCall, *, again: bool = False) -> Decision:
        exchange, proposal = self.exchange, call.proposal
        with exchange.phase("behavior", call.record.tool):
            call.record.counted |= again
            decision = await self._judge.decide(proposal, count_repeats=not again)
            if decision.verdict != "deny" and not (again or call.proposed):
                decision = await self._take_step(proposal) or decision
            if decision.verdict != "allow" and not (again or exchange.observing):
                proposal.action_id = new_id("hold") if decision.verdict == "hold" else ""
                await self._keep(call, "pending" if decision.verdict == "hold" else "refused", "")
        return decision

    def action(self, call: ToolCall, decision: Decision) -> Action:
        return self._judge.action(call.proposal, decision)

    async def screen(self, call: ToolCall | None, value: Json) -> Json:
        exchange, session = self.exchange, await self._stated()
        tool = exchange.profile.tool(call.name) if call else None
        with exchange.phase("input"):
            before = len(exchange.record.uninspected)
            document = Document(exchange, value, "tool_result", tool)
            screened = await document.screened(session)
            screening, uninspected = document.screening, exchange.record.uninspected[before:]
            trusted = bool(tool and tool.trusted and not document.flagged)
            if call and (uninspected or not trusted):
                screening.taint()
            if call:
                shown = jsonio.encode_text(screened)
                leaves_values = exchange.agent.in_house and screening.vault.values
                shown = (
                    screening.vault.conceal(shown, EXCERPT) if leaves_values else shown[:EXCERPT]
                )
                exchange.detail.excerpts.append(Excerpt("tool_result", shown, call.record.tool))
            facts = RequestFacts(
                pii=tuple(sorted(screening.new_types)),
                injections=tuple(screening.injections),
                uninspected=tuple(sorted(set(uninspected))),
            )
            decision = await exchange.decide(screening.session_facts(), facts)
            exchange.obey(_unheld(decision), screening.vault.conceal)
            if call and self._joined:
                text = "\n".join([str(leaf) for _, leaf in jsonio.leaves(value)])
                kind: Literal["trusted_tool", "untrusted_tool"] = (
                    "trusted_tool" if trusted else "untrusted_tool"
                )
                origin = Origin(kind, text, call.name, jsonio.encode_text(call.arguments))
                self._transcript.keep_origin(exchange.digest(kind + text), origin)
            if self._joined:
                await exchange.save(session, {})
        return value if exchange.observing else screened

    async def conclude(
        self, call: ToolCall, status: Literal["ok", "failed", "unknown"], result: Json
    ) -> None:
        exchange = self.exchange
        exchange.record.outcomes.append(Outcome(call.record.tool, status, call.record.known))
        waited = sum(p.end - p.start for p in exchange.record.phases if p.name == "tool")
        await Spending(exchange, await self._stated()).settle(
            Amount(milliseconds=int(waited * 1e3))
        )
        await self._keep(
            call, status, result if isinstance(result, str) else jsonio.encode_text(result)
        )

    async def _keep(self, call: ToolCall, status: StepStatus, result: str) -> None:
        if self._joined:
            step = self._judge.step(call.proposal, status)
            step.recorded, step.result = True, result
            step.result_digest = self.exchange.digest(result)
            step.tainted, step.proposed = bool(call.proposal.tainted), call.proposed
            self._transcript.keep(step)
            await self.exchange.save(await self._stated(), {})

    async def _take_step(self, proposal: Proposal) -> Decision | None:
        """A call that no model request has paid a step for pays its own."""
        spending = Spending(self.exchange, await self._stated())
        try:
            await spending.reserve(_ONE_STEP)
        except BudgetSpent as spent:
            decision = Decision("deny", deny=(Reason("budget", spent.message),))
            self._judge.record(proposal, decision)
            return decision
        await spending.settle(Amount(steps=1))
        return None

    async def _join(self, call_key: str) -> tuple[Session, Step | None]:
        """The session in which the model proposed this call, else the one that the caller names."""
        if found := await find_proposal(self.exchange, call_key):
            return self._enter(found[0], joined=True), found[1]
        return await self._stated(), None

    async def _stated(self) -> Session:
        if self._session is None:
            exchange = self.exchange
            client = exchange.headers.get("mcp-session-id")
            id = exchange.stated_session() or (client and f"mcp_{exchange.digest(client)}")
            return self._enter(await self._open(id) if id else self._unlinked(), joined=bool(id))
        return self._session

    async def _open(self, id: str) -> Session:
        exchange = self.exchange
        return await exchange.gateway.sessions.open(exchange.agent_name, exchange.record.user, id)

    def _unlinked(self) -> Session:
        return self.exchange.gateway.sessions.new(
            self.exchange.agent_name, self.exchange.record.user
        )

    def _enter(self, session: Session, *, joined: bool) -> Session:
        self._session, self._joined = session, joined
        self.exchange.enter(session)
        return session


def _unheld(decision: Decision) -> Decision:
    """A list or a result cannot wait for a person, so a hold on one refuses it."""
    return Decision("deny", deny=decision.hold) if decision.verdict == "hold" else decision


def _masked(definition: JsonObject, screening: Screening) -> JsonObject:
    copy: JsonObject = jsonio.decode(jsonio.encode(definition))
    for text in definition_texts(copy):
        text.set(screening.redactor.mask_text(text.value, screening.redactor.known[0]))
    return copy
