"""A model request's texts in the order in which the provider reads them."""

from collections import Counter

from stanchion.detect.findings import Channel
from stanchion.dialects.view import Call, Request, Result, Text, Turn
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.pieces import Piece

_CHANNELS: dict[str, Channel | None] = {
    "system": None,
    "user": "user",
    "assistant": None,
    "tool": "tool_result",
}


class CallSeen:
    """A call in the history with its result, both as the client sent them."""

    __slots__ = ("call", "outputs", "piece", "result", "result_turn")

    def __init__(self, call: Call | None, piece: Piece | None) -> None:
        self.call = call  # None where the provider keeps that part of the history
        self.piece = piece
        self.result: Result | None = None
        self.result_turn = -1
        self.outputs: list[Piece] = []


class History:
    def __init__(self, exchange: Exchange, request: Request) -> None:
        self.request = request
        self.pieces: list[Piece] = []
        self.calls: list[CallSeen] = []
        self.last_reply = -1  # the newest assistant turn
        self.user_turns: list[int] = []
        self._exchange = exchange
        self._said: list[str] = []  # digests, the system prompt's apart
        self._said_before_last_reply = 0
        self._as_sent: dict[int, str] = {}
        self._read(request)
        self.chain = self._chain(len(self._said))  # a digest of the whole conversation

    def _read(self, request: Request) -> None:
        digest, tool_of = self._exchange.revision.scanner.digest, self._exchange.profile.tool
        pieces, said = self.pieces, self._said
        awaiting: dict[str, CallSeen] = {}
        for index, turn in enumerate(request.turns):
            role, first = turn.role, len(pieces)
            for result in turn.results:
                seen = awaiting.pop(result.call_id, None)
                if seen is None:
                    self.calls.append(seen := CallSeen(None, None))
                seen.result, seen.result_turn = result, index
                tool = tool_of(seen.call.name) if seen.call else None
                for text in result.texts:
                    raw = text.value
                    piece = Piece(raw, digest(raw), "tool_result", text, index, tool)
                    seen.outputs.append(piece)
                    pieces.append(piece)
            for text in turn.texts:
                channel = "tool_result" if text.attached else _CHANNELS[role]
                pieces.append(Piece(text.value, digest(text.value), channel, text, index))
            for call in turn.calls:
                raw = call.text
                pieces.append(piece := Piece(raw, digest(raw), None, call, index))
                awaiting[call.id] = seen = CallSeen(call, piece)
                self.calls.append(seen)
            if role == "assistant":
                self.last_reply, self._said_before_last_reply = index, len(said)
            elif role == "user" and turn.texts and not turn.results:
                self.user_turns.append(index)
            if role != "system":
                for at in range(first, len(pieces)):
                    said.append(pieces[at].digest)
            for text in turn.extras:
                channel = "tool_result" if text.attached or role == "tool" else None
                pieces.append(Piece(text.value, digest(text.value), channel, text, index))
        for text in request.extras:
            pieces.append(Piece(text.value, digest(text.value), None, text))

    def continued(self) -> str | None:
        """The `chain` of the request that the newest reply answered, and that reply."""
        if self.last_reply < 0:
            return None
        reply = self.request.turns[self.last_reply]
        return self._chain(self._said_before_last_reply) + self.fingerprint(reply)

    def fingerprint(self, turn: Turn) -> str:
        """Stays the same when a client joins, trims or re-encodes the parts of a turn."""
        if turn.calls:
            return self._exchange.digest("\0".join([f"{c.id} {c.name}" for c in turn.calls]))
        texts = turn.texts or [text for result in turn.results for text in result.texts]
        edited = self._as_sent
        said = "".join([edited.get(id(text), text.value) for text in texts])
        return self._exchange.digest("".join(said.split()))

    def edit(self, piece: Piece, text: Text, value: str) -> None:
        self._as_sent[id(text)] = piece.raw
        text.set(value)

    def turn_keys(self) -> list[str]:
        """A name for each turn that tells it from an equal one elsewhere in the history."""
        scope, keys = "".join(self.request.continues), []
        times: Counter[str] = Counter()
        for turn in self.request.turns:
            name = scope + self.fingerprint(turn)
            times[name] += 1
            keys.append(f"{name}.{times[name]}")
        return keys

    def key_of_next(self, reply: Turn) -> str:
        """The key that a reply will have when it is resent."""
        name = self.fingerprint(reply)
        return f"{name}.{1 + sum(key.startswith(name) for key in self.turn_keys())}"

    def _chain(self, length: int) -> str:
        return self._exchange.digest("".join([*self.request.continues, *self._said[:length]]))
