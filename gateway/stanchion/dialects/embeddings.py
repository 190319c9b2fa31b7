"""OpenAI embeddings: each input is a user turn, and the reply holds no text."""

from collections.abc import Sequence

from stanchion.core.errors import Malformed
from stanchion.core.jsonio import Json, JsonObject
from stanchion.dialects.openai import OpenAIDialect, read_usage
from stanchion.dialects.request import BaseRequest
from stanchion.dialects.rewriting import Rewriter
from stanchion.dialects.shapes import an_object, unreadable, wrong
from stanchion.dialects.strings import Reading
from stanchion.dialects.view import (
    NO_PREFIX,
    BasicDialect,
    Call,
    NewFilter,
    Prefix,
    Reply,
    Request,
    Text,
    Turn,
)


class EmbeddingsRequest(BaseRequest):
    HISTORY = "input"
    _READ = frozenset(("model", "input"))

    def _read(self, body: JsonObject, extras: list[Text]) -> Reading:
        reading = Reading()
        self.stream = False
        self.output_limit = 0
        self._history = []
        self.turns = turns = []
        given = body.get("input")
        if type(given) is str:
            turns.append(Turn("user", [Text(body, "input", given)]))
        elif _is_tokens(given):
            reading.uninspected.append("tokens")
        elif type(given) is list:
            for index, entry in enumerate(given):
                if type(entry) is str:
                    turns.append(Turn("user", [Text(given, index, entry)]))
                elif _is_tokens(entry):
                    reading.uninspected.append("tokens")
                else:
                    raise wrong("Each `input`", "a string or a list of tokens")
        else:
            raise wrong("`input`", "a string or a list")
        return reading

    def set_output_limit(self, tokens: int, *, legacy: bool = False) -> None:
        pass


def _is_tokens(value: Json) -> bool:
    return type(value) is list and set(map(type, value)) == {int}


class EmbeddingsReply:
    id = upstream_id = ""
    choices = 1
    ids: Sequence[str] = ()
    calls: Sequence[Call] = ()
    finish_reasons: Sequence[str] = ()

    def __init__(self, body: Json) -> None:
        self._extras: list[Text] = []
        try:
            self.body = an_object(body, "The reply")
            Reading(in_reply=True).fields(body, ("data",), self._extras)
        except Malformed as error:
            raise unreadable(error) from None
        self.usage = read_usage(body.get("usage"), "prompt_tokens", "completion_tokens")

    def items(self, choice: int = 0) -> list[JsonObject]:
        return []

    def turn(self, choice: int = 0) -> Turn:
        return Turn("assistant", ())

    def filter(self, new_filter: NewFilter) -> None:
        Rewriter(new_filter).asides(self._extras)

    def withhold(self, call: Call) -> None:
        pass

    def add_text(self, text: str, choice: int = 0) -> None:
        raise TypeError("Embeddings have no place for text.")


class Embeddings(OpenAIDialect):
    name = "embeddings"
    history = EmbeddingsRequest.HISTORY

    def request(self, body: Json, prefix: Prefix = NO_PREFIX) -> Request:
        return EmbeddingsRequest(body, prefix)

    def reply(self, body: Json) -> Reply:
        return EmbeddingsReply(body)


EMBEDDINGS: BasicDialect = Embeddings()
