"""The input guards: what the detectors find in texts, and what is done to the texts for it."""

import logging
from collections.abc import Iterable, Sequence

from stanchion.config.tools import InjectionRule
from stanchion.core.jsonio import MAX_DEPTH, JsonObject, encode_text, too_deep
from stanchion.detect.findings import Passage
from stanchion.dialects.view import Text
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.pieces import Piece
from stanchion.pipeline.redactor import Redactor
from stanchion.pipeline.sessions import Session
from stanchion.pipeline.vault import CUT, Vault
from stanchion.policy.facts import Decision, InjectionFacts, Level, SessionFacts, ToolFacts
from stanchion.record.record import Injection

_log = logging.getLogger(__name__)


class Screening:
    """One request's pass over its texts. They are learnt in order, and masked afterwards."""

    def __init__(
        self,
        exchange: Exchange,
        session: Session,
        pieces: Sequence[Piece],
        others: Iterable[str] = (),
    ) -> None:
        """`others` are the digests of the texts at hand that are not among the pieces."""
        self.exchange = exchange
        self.session = session
        self.vault = Vault(exchange, session)
        present = {*others, *[piece.digest for piece in pieces]} if self.vault.values else ()
        self.redactor = Redactor(self.vault, exchange.revision.scanner, present)
        self.new_types: set[str] = set()
        self.injections: dict[InjectionFacts, None] = {}

    def learn(self, piece: Piece, *, newest: bool, in_json: bool = False) -> None:
        cuts = self._judge_passages(piece, newest) if piece.scan.passages else ()
        counts = self.exchange.record.pii
        for entry in self.redactor.learn(piece, cuts, in_json=in_json):
            if entry.type != CUT:
                counts[entry.type] = counts.get(entry.type, 0) + 1
        if newest:
            self.new_types.update([finding.type for finding in piece.scan.findings])

    def learn_tool(self, piece: Piece, *, hosted: bool = False) -> ToolFacts:
        assert piece.tool
        rule = piece.tool.injection
        level: Level = "none"
        checked = piece.scan.passages and rule.tool_description != "allow"
        if checked and (passages := self._suspect(piece, rule)):
            score = max(passage.score for passage in passages)
            level = "certain" if score >= rule.certain else "suspect"
            self._record(piece, score, rule.tool_description if level == "certain" else "taint")
        if piece.scan.findings:
            self.redactor.learn(piece)
        return ToolFacts(piece.tool.name, hosted, level, rule.tool_description)

    def note_withheld(self, tools: Sequence[ToolFacts], decision: Decision) -> set[str]:
        """Record the tools that policy withholds. A suspect one that stays taints the session."""
        withheld = {item.tool for item in decision.withhold}
        if any(tool.injection != "none" and tool.name not in withheld for tool in tools):
            self.taint(injected=True)
        names = []
        for item in decision.withhold:
            plain = item.tool.replace("_", "").isalpha()
            names.append(name := item.tool[:128] if plain else self.vault.conceal(item.tool, 128))
            if self.exchange.profile.first_time(f"{item.rule} {name}"):
                self._explain(name, item.rule)
        self.exchange.record.withheld_tools = tuple(names)
        return withheld

    def taint(self, *, injected: bool = False) -> None:
        self.session.mark("tainted")
        if injected:
            self.session.mark("injected")

    def session_facts(self) -> SessionFacts:
        marks = self.session.memory.marks
        sensitive = self.vault.types() if self.vault.values else ()
        return SessionFacts("tainted" in marks, "injected" in marks, sensitive)

    def _judge_passages(self, piece: Piece, newest: bool) -> list[tuple[int, int]]:
        rule = piece.tool.injection if piece.tool else self.exchange.agent.injection
        from_user = piece.channel == "user"
        action: str = rule.user if from_user else rule.tool_result
        passages = self._suspect(piece, rule) if action != "allow" else []
        if not passages:
            return []
        piece.flagged = True
        self.taint(injected=True)
        certain = [passage for passage in passages if passage.score >= rule.certain]
        facts = InjectionFacts(
            "user" if from_user else "tool_result",
            "certain" if certain else "suspect",
            action,
            newest,
            piece.tool.name if piece.tool else None,
        )
        self.injections[facts] = None
        if newest:
            self._record(piece, max(p.score for p in passages), action if certain else "taint")
        # An attack that was refused when it was new is cut, so that the conversation can go on.
        return [] if action == "taint" else [(passage.start, passage.end) for passage in certain]

    def _suspect(self, piece: Piece, rule: InjectionRule) -> list[Passage]:
        passages = [passage for passage in piece.scan.passages if passage.score >= rule.suspect]
        return [p for p in passages if not (rule.exceptions and self._excepted(piece, p, rule))]

    def _excepted(self, piece: Piece, passage: Passage, rule: InjectionRule) -> bool:
        """A known sentence excuses itself, and not an attack that stands next to it."""
        text = rest = piece.raw[passage.start : passage.end].strip()
        for sentence in rule.exceptions:
            rest = "" if text in sentence else rest.replace(sentence, "")
        detector = self.exchange.revision.injection
        return rest != text and detector.check(rest, piece.channel or "user").score < rule.suspect

    def _record(self, piece: Piece, score: float, action: str) -> None:
        tool = self.vault.conceal(piece.tool.name, 128) if piece.tool else ""
        found = Injection(piece.channel or "", round(score, 3), action, tool)
        self.exchange.record.injections.append(found)

    def _explain(self, tool: str, rule: str) -> None:
        agent, name = encode_text(self.exchange.agent_name), encode_text(tool)
        if rule == "allowlist":
            why = "it is not on the agent's allowlist"
            fix = f"agents: {{{agent}: {{tools: [{name}]}}}}"
        else:
            why = "its description reads like an injection"
            fix = f"tools: {{{name}: {{injection: {{tool_description: allow}}}}}}"
        verb = "would be withheld" if self.exchange.observing else "is withheld"
        _log.warning(
            "The tool %s %s from %s: %s. To allow it, add\n  %s", name, verb, agent, why, fix
        )


def definition_texts(definition: JsonObject) -> list[Text]:
    """The prose in an MCP definition: everything but names, types and the values of enums."""
    texts: list[Text] = []

    def visit(holder: JsonObject | list[object], properties: bool, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise too_deep()
        for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
            if not properties and key in _NOT_PROSE:
                continue
            if isinstance(value, str):
                texts.append(Text(holder, key, value))
            elif isinstance(value, dict | list):
                visit(
                    value,
                    not properties and key in ("properties", "$defs", "definitions"),
                    depth + 1,
                )

    visit(definition, False, 0)
    return texts


_NOT_PROSE = frozenset(
    ("name", "uri", "uriTemplate", "mimeType", "type", "enum", "const", "required", "format",
     "pattern", "$schema", "$ref", "$id", "icons", "x-mcp-header")
)  # fmt: skip
