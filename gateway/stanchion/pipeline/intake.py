"""The input stage of a model request: scan, redact, cut, and map the history back."""

from stanchion.core import jsonio
from stanchion.dialects.view import Text, Tool
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.history import History
from stanchion.pipeline.pieces import Piece
from stanchion.pipeline.screening import Screening
from stanchion.pipeline.sessions import Session
from stanchion.policy.facts import Decision, ToolFacts
from stanchion.record.record import Excerpt

EXCERPT = 1000
_MOST_EXCERPTS = 8


class Intake:
    screening: Screening

    def __init__(self, exchange: Exchange, session: Session, history: History) -> None:
        self._exchange = exchange
        self._session = session
        self._history = history
        self._request = history.request
        self._declared: list[tuple[Tool, Piece]] = []
        self.tools: tuple[ToolFacts, ...] = ()
        self.shown: dict[str, Tool] = {}  # by the name that the model will call

    async def run(self) -> None:
        exchange, history = self._exchange, self._history
        self._declared = [(tool, self._declaration(tool)) for tool in self._request.tools]
        descriptions = [piece for _, piece in self._declared]
        self._name_hidden_tools()
        pieces = self._map_back(history.pieces)
        await exchange.revision.scanner.scan(descriptions + pieces, exchange.profile.left_types)

        self.screening = screening = Screening(exchange, self._session, descriptions + pieces)
        if descriptions:
            self.tools = tuple(
                [screening.learn_tool(piece, hosted=tool.hosted) for tool, piece in self._declared]
            )
            self._mask_descriptions()
        self._learn(pieces)
        self._mask(pieces)
        if self._untrusted():
            screening.taint()
        exchange.record.uninspected = tuple(self._request.uninspected)

    def withhold(self, decision: Decision, *, everything: bool = False) -> None:
        if not self._declared:
            return
        withheld = self.screening.note_withheld(self.tools, decision)
        hidden = []
        for (tool, _), facts in zip(self._declared, self.tools, strict=True):
            if everything or facts.name in withheld:
                hidden.append(tool)
            else:
                self.shown[tool.name] = tool
                if tool.hosted:
                    self.screening.taint()  # It brings in content that we never see first.
        if hidden:
            self._request.withhold(hidden)

    def _declaration(self, tool: Tool) -> Piece:
        scanner = self._exchange.revision.scanner
        digest = scanner.digest(jsonio.encode_text(tool.definition))
        prose = scanner.description(digest, tool.texts)
        return Piece(prose, digest, "tool_description", tool=self._exchange.profile.tool(tool.name))

    def _name_hidden_tools(self) -> None:
        """A result whose call only the provider has belongs to the tool that we saw called."""
        if not self._request.continues:
            return
        names = {step.id: step.tool for step in self._session.memory.steps.values()}
        for seen in self._history.calls:
            if seen.call is None and seen.result and (name := names.get(seen.result.call_id)):
                for piece in seen.outputs:
                    piece.tool = self._exchange.profile.tool(name)

    def _map_back(self, pieces: list[Piece]) -> list[Piece]:
        """Give the model its own words back, exactly. Returns the texts that are not its own."""
        written, turns = self._session.memory.written, self._request.turns
        if not written:
            return pieces
        others = []
        for piece in pieces:
            original = written.get(piece.digest)
            if original is None or piece.turn < 0 or turns[piece.turn].role != "assistant":
                others.append(piece)
            elif not original or piece.place is None:
                continue
            elif isinstance(piece.place, Text):
                self._history.edit(piece, piece.place, original)
            else:
                piece.place.set_text(original)
        return others

    def _learn(self, pieces: list[Piece]) -> None:
        screening, history = self.screening, self._history
        newest_user = history.user_turns[-1] if history.user_turns else -1
        known = screening.redactor.known
        for piece in pieces:
            if piece.scan.findings or piece.scan.passages:
                # A refused turn stays in some clients' history, with no reply after it.
                newest = piece.turn > history.last_reply and not (
                    piece.channel == "user" and piece.turn < newest_user
                )
                in_json = not isinstance(piece.place, Text) and piece.raw.startswith("{")
                screening.learn(piece, newest=newest or piece.turn < 0, in_json=in_json)
                known = piece.known
            else:
                piece.known = known

    def _mask(self, pieces: list[Piece]) -> None:
        redactor, history = self.screening.redactor, self._history
        excerpts, last_reply = self._exchange.detail.excerpts, history.last_reply
        for piece in pieces:
            masked, place = redactor.mask(piece) if piece.known[0] else piece.raw, piece.place
            if masked is piece.raw or place is None:
                pass
            elif isinstance(place, Text):
                history.edit(piece, place, masked)
            elif place.arguments is None:
                place.set_text(masked)
            else:
                place.set_arguments(redactor.mask_json(place.arguments, piece.known[0]))
            if piece.turn > last_reply and piece.channel and len(excerpts) < _MOST_EXCERPTS:
                excerpts.append(self._excerpt(piece, masked))

    def _excerpt(self, piece: Piece, masked: str) -> Excerpt:
        vault = self.screening.vault
        leaves_values = self._exchange.agent.in_house and vault.values
        text = vault.conceal(masked, EXCERPT) if leaves_values else masked[:EXCERPT]
        if piece.channel == "user":
            return Excerpt("user", text)
        return Excerpt("tool_result", text, piece.tool.name if piece.tool else "")

    def _mask_descriptions(self) -> None:
        redactor = self.screening.redactor
        for tool, piece in self._declared:
            if piece.scan.findings:
                for text in tool.texts():
                    text.set(redactor.mask_text(text.value, piece.known[0]))

    def _untrusted(self) -> bool:
        request, history = self._request, self._history
        if self._session.marked("tainted") or request.uninspected or request.compacted:
            return True
        for piece in history.pieces:
            if piece.channel == "tool_result" and not (piece.tool and piece.tool.trusted):
                return True
        # A reply that did not come through here may have been steered by what is now gone.
        ours = self._session.memory.replies
        return any(
            turn.role == "assistant" and not turn.calls and history.fingerprint(turn) not in ours
            for turn in request.turns
        )
