"""The input guards over any JSON value, such as a tool's result."""

from stanchion.core import jsonio
from stanchion.core.jsonio import Json, Path
from stanchion.detect.findings import Channel
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.identity import ToolProfile
from stanchion.pipeline.pieces import Piece
from stanchion.pipeline.screening import Screening
from stanchion.pipeline.sessions import Session

_SENTENCE = 16  # a string this long is read by itself
_FIELD = 200  # one this short is read beside its key too, which says what it is


class Document:
    screening: Screening

    def __init__(
        self, exchange: Exchange, value: Json, channel: Channel | None, tool: ToolProfile | None
    ) -> None:
        self._exchange = exchange
        self._value = value
        self._channel = channel
        self._tool = tool
        self._strings: dict[str, Piece] = {}
        self._binary: set[str] = set()
        self.flagged = False

    async def screened(self, session: Session) -> Json:
        exchange = self._exchange
        outline = jsonio.encode_text(jsonio.map_leaves(self._value, self._collect, keys=True))
        whole = Piece(outline, exchange.digest(outline), None)
        pieces = [*self._strings.values(), whole]
        await exchange.revision.scanner.scan(pieces, exchange.profile.left_types)
        # No anchor is present, so that whatever the session knows is masked everywhere.
        self.screening = screening = Screening(exchange, session, ())
        for piece in pieces:
            if piece.is_suspect():
                screening.learn(piece, newest=True, in_json=piece is whole)
        self.flagged = any(piece.flagged for piece in pieces)
        redactor, known = screening.redactor, screening.redactor.known
        if not known[0]:
            return self._value

        def mask(_: Path, leaf: Json) -> Json:
            if piece := self._strings.get(leaf):
                piece.known = known
                return redactor.mask(piece)
            return leaf if leaf in self._binary else redactor.mask_json(leaf, known[0])

        return jsonio.map_leaves(self._value, mask, keys=True)

    def _collect(self, path: Path, leaf: Json) -> Json:
        if not isinstance(leaf, str):
            return leaf
        if path and path[-1] in ("data", "blob") and (kind := self._binary_kind(path, leaf)):
            self._binary.add(leaf)
            self._exchange.record.uninspected += (kind,)
            return ""
        if (len(leaf) >= _SENTENCE or not leaf.isascii() or not path) and leaf not in self._strings:
            digest = self._exchange.digest(leaf)
            self._strings[leaf] = Piece(leaf, digest, self._channel, tool=self._tool)
        return leaf if len(leaf) <= _FIELD else ""

    def _binary_kind(self, path: Path, leaf: str) -> str | None:
        """MCP's image, audio and blob contents are base64, which has no spaces."""
        block = self._value
        for step in path[:-1]:
            block = block[step]
        if block[path[-1]] is not leaf or " " in leaf:
            return None
        if path[-1] == "blob":
            return "file" if "uri" in block else None
        return block["type"] if block.get("type") in ("image", "audio") else None
