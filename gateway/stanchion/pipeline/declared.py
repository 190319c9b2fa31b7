"""The tools that a model request declares: screened, and shown to the model or withheld."""

from collections.abc import Mapping

from msgspec import Raw

from stanchion.core import jsonio
from stanchion.dialects.view import Request, Tool
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.pieces import Piece
from stanchion.pipeline.screening import Screening
from stanchion.policy.facts import Decision, ToolFacts

_WEIGHT_OF_TOOL = 400


class DeclaredTools:
    def __init__(self, exchange: Exchange, request: Request, encoded: Mapping[int, Raw]) -> None:
        self._exchange = exchange
        self._request = request
        self._tools = tuple(request.tools)
        self.facts: tuple[ToolFacts, ...] = ()
        self.shown: dict[str, Tool] = {}  # by the name that the model will call
        # Either these are to be scanned, or the very same tools were found clean before.
        self.descriptions: list[Piece] = []
        self.clean_digests: tuple[str, ...] = ()
        if self._tools:
            declared = [
                (t.name, t.hosted, encoded.get(id(t.definition), t.definition)) for t in self._tools
            ]
            self._key = jsonio.encode([exchange.agent_name, declared])
            if known := exchange.revision.clean_tools.get(self._key):
                self.facts, self.clean_digests = known
            else:
                self.descriptions = [self._description(tool) for tool in self._tools]

    def screen(self, screening: Screening) -> None:
        if not self.descriptions:
            return
        declared = list(zip(self._tools, self.descriptions, strict=True))
        self.facts = tuple([screening.learn_tool(p, hosted=tool.hosted) for tool, p in declared])
        for tool, piece in declared:
            if piece.scan.findings:
                for text in tool.texts():
                    text.set(screening.redactor.mask_text(text.value, piece.known[0]))
        if self.are_clean():
            digests = tuple([piece.digest for piece in self.descriptions])
            weight = len(self._key) + _WEIGHT_OF_TOOL * len(declared)
            self._exchange.revision.clean_tools.put(self._key, (self.facts, digests), weight)

    def are_clean(self) -> bool:
        return not any(piece.is_suspect() for piece in self.descriptions)

    def withhold(self, screening: Screening, decision: Decision, *, everything: bool) -> None:
        if not self._tools:
            return
        withheld = screening.note_withheld(self.facts, decision)
        hidden = []
        for tool, facts in zip(self._tools, self.facts, strict=True):
            if everything or facts.name in withheld:
                hidden.append(tool)
            else:
                self.shown[tool.name] = tool
                if tool.hosted:
                    screening.taint()  # It brings in content that we never see first.
        if hidden:
            self._request.withhold(hidden)

    def _description(self, tool: Tool) -> Piece:
        scanner = self._exchange.revision.scanner
        digest = scanner.digest(jsonio.encode_text(tool.definition))
        prose = scanner.description(digest, tool.texts)
        return Piece(prose, digest, "tool_description", tool=self._exchange.profile.tool(tool.name))
