"""A model request's texts in the order in which the provider reads them."""

from collections import Counter
from collections.abc import Sequence

from stanchion.core.jsonio import JsonObject
from stanchion.detect.findings import Channel
from stanchion.dialects.view import Request, Turn
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.pieces import CallSeen, Piece
from stanchion.pipeline.settled import NOTHING_SETTLED, Settled

_CHANNELS: dict[str, Channel | None] = {
    "system": None,
    "user": "user",
    "assistant": None,
    "tool": "tool_result",
}


class History:
    def __init__(
        self, exchange: Exchange, request: Request, settled: Settled = NOTHING_SETTLED
    ) -> None:
        self.request = request
        self.settled = settled
        self.calls = [*settled.calls]
        self.user_turns = [*settled.user_turns]
        self.replies: list[int] = []  # the assistant turns that are not settled
        self.answered: list[int] = []  # those before which every call has met its result
        self._exchange = exchange
        self._said = [*settled.said]  # digests, the system prompt's apart
        self._before: dict[int, tuple[int, int]] = {}  # by reply: how many digests and calls
        self._awaiting: dict[str, CallSeen] = {}
        self._stray_result = False
        digest, unsettled = (
            exchange.revision.scanner.digest,
            request.prompts + len(settled.prefix.turns),
        )
        self.prompts = self._read(range(request.prompts))
        self.later = self._read(range(unsettled, len(request.turns)))
        self.later += [Piece(text.value, digest(text.value), None, text) for text in request.extras]
        self.pieces = [*self.prompts, *settled.pieces, *self.later]
        self.last_reply = self.replies[-1] if self.replies else -1
        self.chain = self._chain(len(self._said))  # a digest of the whole conversation

    def _read(self, indexes: range) -> list[Piece]:
        digest, tool_of = self._exchange.revision.scanner.digest, self._exchange.profile.tool
        pieces: list[Piece] = []
        said, awaiting, turns = self._said, self._awaiting, self.request.turns
        for index in indexes:
            turn = turns[index]
            role, first = turn.role, len(pieces)
            if role == "assistant":
                self.replies.append(index)
                self._before[index] = len(said), len(self.calls)
                if not (awaiting or self._stray_result):
                    self.answered.append(index)
            for result in turn.results:
                seen = awaiting.pop(result.call_id, None)
                if seen is None:
                    self.calls.append(seen := CallSeen())
                    self._stray_result = True
                seen.result, seen.result_turn = result, index
                for text in result.texts:
                    raw = text.value
                    piece = Piece(raw, digest(raw), "tool_result", text, index, seen.tool)
                    seen.outputs.append(piece)
                    pieces.append(piece)
            for text in turn.texts:
                channel = "tool_result" if text.attached else _CHANNELS[role]
                pieces.append(Piece(text.value, digest(text.value), channel, text, index))
            for call in turn.calls:
                raw = call.text
                pieces.append(piece := Piece(raw, digest(raw), None, call, index))
                awaiting[call.id] = seen = CallSeen(call, piece, tool_of(call.name))
                self.calls.append(seen)
            if role == "user" and turn.texts and not turn.results:
                self.user_turns.append(index)
            if role != "system":
                for at in range(first, len(pieces)):
                    said.append(pieces[at].digest)
            for text in turn.extras:
                channel = "tool_result" if text.attached or role == "tool" else None
                pieces.append(Piece(text.value, digest(text.value), channel, text, index))
        return pieces

    def settle(self, reply: int, tools: Sequence[JsonObject]) -> Settled:
        said, calls = self._before[reply]
        return Settled(
            prefix=self.request.share(reply, tools),
            pieces=[*self.settled.pieces, *[p for p in self.later if 0 <= p.turn < reply]],
            calls=self.calls[:calls],
            said=self._said[:said],
            user_turns=[index for index in self.user_turns if index < reply],
        )

    def continued(self) -> str | None:
        """The `chain` of the request that the newest reply answered, and that reply."""
        if self.last_reply < 0:
            return None
        reply = self.request.turns[self.last_reply]
        return self._chain(self._before[self.last_reply][0]) + self.name_of(reply)

    def fingerprint(self, turn: Turn) -> str:
        """Stays the same when a client joins, trims or re-encodes the parts of a turn."""
        if turn.calls:
            return self._exchange.digest("\0".join([f"{c.id} {c.name}" for c in turn.calls]))
        texts = turn.texts or [text for result in turn.results for text in result.texts]
        said = "".join([text.value if text.sent is None else text.sent for text in texts])
        return self._exchange.digest("".join(said.split()))

    def name_of(self, turn: Turn) -> str:
        """The fingerprint of one of this history's turns, which no edit changes."""
        turn.fingerprint = turn.fingerprint or self.fingerprint(turn)
        return turn.fingerprint

    def turn_keys(self) -> list[str]:
        """A name for each turn that tells it from an equal one elsewhere in the history."""
        scope, keys = "".join(self.request.continues), []
        times: Counter[str] = Counter()
        for turn in self.request.turns:
            name = scope + self.name_of(turn)
            times[name] += 1
            keys.append(f"{name}.{times[name]}")
        return keys

    def key_of_next(self, reply: Turn) -> str:
        """The key that a reply will have when it is resent."""
        name = self.fingerprint(reply)
        return f"{name}.{1 + sum(key.startswith(name) for key in self.turn_keys())}"

    def _chain(self, length: int) -> str:
        return self._exchange.digest("".join([*self.request.continues, *self._said[:length]]))
