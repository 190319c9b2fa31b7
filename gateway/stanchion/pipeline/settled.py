"""What the input stage made of a history's earlier turns, for the requests that repeat them."""

from collections.abc import Sequence

from msgspec import Struct, field

from stanchion.core.jsonio import JsonObject
from stanchion.dialects.view import NO_PREFIX, Prefix
from stanchion.pipeline.matcher import Matcher
from stanchion.pipeline.pieces import CallSeen, Piece


class SentTools(Struct):
    """A request's `tools`, in which nothing was found."""

    sent: bytes = b""
    entries: Sequence[JsonObject] = ()
    weight: int = 0


class Settled(Struct, kw_only=True):
    prefix: Prefix = NO_PREFIX
    start: int = 0  # where its first item stands in the body
    weight: int = 0  # the memory that it holds, its matcher and tools apart
    tools: SentTools = field(default_factory=SentTools)

    pieces: Sequence[Piece] = ()
    calls: Sequence[CallSeen] = ()  # each with its result
    said: Sequence[str] = ()
    user_turns: Sequence[int] = ()

    # A session differs from the last one only in what it knows. These tell whether that matters.
    replied: Sequence[str] = ()  # the digests of the assistant's texts
    written: Sequence[str | None] = ()  # what the session said that the model wrote for each
    scanned: Sequence[str] = ()  # the digests of the texts that are not the model's own
    suspect: Sequence[Piece] = ()  # those of them in which something was found
    known: tuple[int, int] = (0, 0)  # the redactor's state after them
    matcher: Matcher | None = None  # for its values, made on first use


NOTHING_SETTLED = Settled()
