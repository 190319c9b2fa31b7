"""What the replies of all the APIs have in common."""

from collections.abc import Sequence
from typing import ClassVar, cast

from stanchion.core.errors import Malformed
from stanchion.core.jsonio import Json, JsonObject, decode, encode
from stanchion.core.usage import Usage
from stanchion.dialects.calls import PlacedCall
from stanchion.dialects.rewriting import Rewriter
from stanchion.dialects.shapes import an_object, string_in, unreadable, wrong
from stanchion.dialects.strings import Reading
from stanchion.dialects.view import Call, NewFilter, Text, Turn


class BaseReply:
    _CONTENT: ClassVar[str]  # the list that holds what the model wrote
    _READ: ClassVar[frozenset[str]]  # the top-level fields that hold no text or that `_read` reads

    choices = 1
    usage: Usage | None = None
    finish_reasons: Sequence[str] = ()

    def __init__(self, body: Json) -> None:
        try:
            self.body = body = an_object(body, "The reply")
            if type(body.get(self._CONTENT)) is not list:
                raise wrong(f"`{self._CONTENT}`", "a list")
            self.id = self.upstream_id = string_in(body, "id")
            self.ids: Sequence[str] = [self.id] if self.id else []
            # Encoding is the cheapest way to keep a copy that is rarely asked for.
            self._written = encode(body[self._CONTENT])
            self._extras: list[Text] = []
            self._turns = self._read(body)
            if not body.keys() <= self._READ:
                Reading(in_reply=True).fields(body, self._READ, self._extras)
        except (Malformed, RecursionError) as error:
            raise unreadable(error) from None
        self.calls: Sequence[Call] = [call for turn in self._turns for call in turn.calls]
        for call in self.calls:
            cast(PlacedCall, call).disambiguate()

    def _read(self, body: JsonObject) -> list[Turn]:
        raise NotImplementedError

    def _remove(self, call: PlacedCall) -> None:
        raise NotImplementedError

    def _set_apart(self, text: str) -> str:
        """Clients join a reply's texts with nothing between them."""
        said = any(each.value for turn in self._turns for each in turn.texts)
        return f"\n\n{text}" if said else text

    def _as_written(self) -> list[JsonObject]:
        return cast(list[JsonObject], decode(self._written))

    def filter(self, new_filter: NewFilter) -> None:
        self.rewrite(Rewriter(new_filter))

    def rewrite(self, rewriter: Rewriter) -> None:
        for position, turn in enumerate(self._turns):
            if rewriter.turn(turn):
                self._drop_scores(position)
        rewriter.asides(self._extras)

    def _drop_scores(self, choice: int) -> None:
        """For log-probabilities that do not sit beside their text."""

    def withhold(self, call: Call) -> None:
        if call in self.calls:
            self.calls = [other for other in self.calls if other is not call]
            self._remove(cast(PlacedCall, call))

    def go_by(self, client_id: str) -> None:
        """Take the id under which the client's stream began."""
        if client_id and client_id != self.id:
            self.body["id"] = self.id = client_id
            self.ids = [client_id, *self.ids]


def tokens(usage: Json, *path: str) -> int:
    """A count in a usage report, or zero: a provider's odd report must not lose the reply."""
    for key in path:
        usage = usage.get(key) if type(usage) is dict else None
    return usage if type(usage) is int and 0 < usage < 2**53 else 0
