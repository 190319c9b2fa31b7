"""The input stage of a model request: scan, redact, cut, and map the history back."""

from collections.abc import Sequence
from itertools import chain

from stanchion.core.jsonio import JsonObject
from stanchion.dialects.view import Text
from stanchion.pipeline.declared import DeclaredTools
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.history import History
from stanchion.pipeline.pieces import Piece
from stanchion.pipeline.screening import Screening
from stanchion.pipeline.sessions import Session
from stanchion.pipeline.settled import NOTHING_SETTLED, Settled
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
        self.tools = DeclaredTools(exchange, history.request, history.settled.prefix.encoded_tools)
        # What `settle` needs.
        self._replied: list[tuple[Piece, str | None]] = []  # with what the model wrote
        self._scanned: list[Piece] = []
        self._known_before = (0, 0)

    async def run(self) -> bool:
        """False if the settled turns read differently in this session. Then read them again."""
        exchange, history, settled = self._exchange, self._history, self._history.settled
        self._name_hidden_tools()
        written = self._session.memory.written
        if settled.replied and [*map(written.get, settled.replied)] != settled.written:
            return False
        self._scanned = later = self._map_back(history.later)
        pieces = self.tools.descriptions + history.prompts + later
        await exchange.revision.scanner.scan(pieces, exchange.profile.left_types)

        others = chain(self.tools.clean_digests, settled.scanned)
        self.screening = screening = Screening(exchange, self._session, pieces, others)
        self.tools.screen(screening)
        self._learn([*history.prompts, *settled.suspect])
        self._known_before = screening.redactor.known
        if settled is not NOTHING_SETTLED:
            if self._known_before != settled.known:
                exchange.record.injections.clear()  # the tools', which will be found again
                return False
            settled.matcher = screening.redactor.matcher(settled.matcher)
        self._learn(later)
        self._mask(history.prompts + later)
        if self._untrusted():
            screening.taint()
        exchange.record.uninspected = tuple(self._request.uninspected)
        return True

    def settle(self, reply: int, tools: Sequence[JsonObject]) -> Settled:
        """The turns before a reply, as a later request can take them over."""
        earlier, settled = self._history.settled, self._history.settle(reply, tools)
        replied = [(piece.digest, own) for piece, own in self._replied if piece.turn < reply]
        scanned = [piece for piece in self._scanned if 0 <= piece.turn < reply]
        settled.replied = [*earlier.replied, *[digest for digest, _ in replied]]
        settled.written = [*earlier.written, *[own for _, own in replied]]
        settled.scanned = [*earlier.scanned, *[piece.digest for piece in scanned]]
        settled.suspect = [*earlier.suspect, *filter(Piece.is_suspect, scanned)]
        settled.known = scanned[-1].known if scanned else self._known_before
        settled.matcher = earlier.matcher if settled.known == earlier.known else None
        return settled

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
        others = []
        for piece in pieces:
            original = None
            if piece.turn >= 0 and turns[piece.turn].role == "assistant":
                self._replied.append((piece, original := written.get(piece.digest)))
            if original is None:
                others.append(piece)
            elif not original or piece.place is None:
                continue
            elif isinstance(piece.place, Text):
                _edit(piece, piece.place, original)
            else:
                piece.place.set_text(original)
        return others

    def _learn(self, pieces: list[Piece]) -> None:
        screening, history = self.screening, self._history
        newest_user = history.user_turns[-1] if history.user_turns else -1
        known = screening.redactor.known
        for piece in pieces:
            if piece.is_suspect():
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
                _edit(piece, place, masked)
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
            turn.role == "assistant" and not turn.calls and history.name_of(turn) not in ours
            for turn in request.turns
        )


def _edit(piece: Piece, text: Text, value: str) -> None:
    text.sent = piece.raw
    text.set(value)
