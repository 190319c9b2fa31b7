"""A text on its way through the input guards."""

from stanchion.detect.findings import Channel
from stanchion.dialects.view import Call, Text
from stanchion.pipeline.identity import ToolProfile
from stanchion.pipeline.scanner import CLEAN, Scan


class Piece:
    __slots__ = ("channel", "digest", "flagged", "known", "place", "raw", "scan", "tool", "turn")

    def __init__(
        self,
        raw: str,
        digest: str,
        channel: Channel | None,
        place: Text | Call | None = None,
        turn: int = -1,
        tool: ToolProfile | None = None,
    ) -> None:
        self.raw = raw
        self.digest = digest
        self.channel = channel
        self.place = place
        self.turn = turn
        self.tool = tool  # whose result or description it is
        self.scan: Scan = CLEAN
        self.flagged = False  # it holds a suspected injection
        self.known = (0, 0)  # how many values had been found up to here, and their fingerprint
