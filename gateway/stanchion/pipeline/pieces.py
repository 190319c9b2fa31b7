"""A text on its way through the input guards."""

from collections.abc import Sequence

from msgspec import Struct

from stanchion.core.jsonio import Json
from stanchion.detect.findings import Channel
from stanchion.dialects.view import Call, Result, Text
from stanchion.pipeline.identity import ToolProfile
from stanchion.pipeline.scanner import CLEAN, Scan, Span


class Piece(Struct, eq=False, gc=False):
    raw: str
    digest: str
    channel: Channel | None
    place: Text | Call | None = None
    turn: int = -1
    tool: ToolProfile | None = None  # whose result or description it is
    scan: Scan = CLEAN
    flagged: bool = False  # it holds a suspected injection
    known: tuple[int, int] = (0, 0)  # how many values were found up to here, and their fingerprint
    spans: Sequence[Span] = ()

    def is_suspect(self) -> bool:
        return bool(self.scan.findings or self.scan.passages)


class CallSeen(Struct, eq=False, gc=False):
    """A call in the history with its result, both as the client sent them."""

    call: Call | None = None  # None where the provider keeps that part of the history
    piece: Piece | None = None
    tool: ToolProfile | None = None
    result: Result | None = None
    result_turn: int = -1
    outputs: list[Piece] = []
    # Worked out on first use.
    arguments: tuple[Json, str] | None = None  # with the call's key
    failed: bool | None = None
