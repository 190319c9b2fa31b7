"""The four ways in which the APIs write a call's arguments."""

import re

from msgspec import Struct

from stanchion.core.errors import Malformed
from stanchion.core.jsonio import JsonObject, decode, encode_text
from stanchion.dialects.shapes import an_object, check_depth

# An escaped colon, which would spoil the count below, or a number that a float would round.
_UNCLEAR = re.compile(r"\\u003[aA]|\.\d{15}|\d\.(?<=\d{9}\.)|[eE]-\d{3}").search
_PROTOCOL_FIELDS = frozenset(
    (
        "type",
        "id",
        "call_id",
        "status",
        "caller",
        "execution",
        "cache_control",
        "toolset_name",
        "created_by",
        "pending_safety_checks",
    )
)


class PlacedCall(Struct, eq=False):
    """A call whose arguments are an object at `holder[key]`."""

    id: str
    name: str
    item: JsonObject  # what has to go when the call is withheld
    holder: JsonObject
    key: str
    choice: int = 0

    @property
    def text(self) -> str:
        value = self.holder.get(self.key)
        return value if type(value) is str else encode_text(value)

    @property
    def arguments(self) -> JsonObject | None:
        value = self.holder.get(self.key)
        return value if type(value) is dict else None

    def set_arguments(self, arguments: JsonObject) -> None:
        self.holder[self.key] = arguments

    def set_text(self, text: str) -> None:
        self.holder[self.key] = text if self.arguments is None else decode(text)

    def disambiguate(self) -> None:
        """Make sure that the client will read the same arguments as the guards."""


class JsonCall(PlacedCall):
    """The arguments are JSON in a string."""

    parsed: JsonObject | None = None

    @property
    def text(self) -> str:
        return self.holder.get(self.key) or ""

    @property
    def arguments(self) -> JsonObject | None:
        if self.parsed is None:
            self.parsed = parse_arguments(self.text)
        return self.parsed

    def set_arguments(self, arguments: JsonObject) -> None:
        self.holder[self.key] = encode_text(arguments)
        self.parsed = arguments

    def set_text(self, text: str) -> None:
        self.holder[self.key] = text
        self.parsed = None

    def disambiguate(self) -> None:
        if arguments := self.arguments:
            text, plain = self.text, encode_text(arguments)
            # A repeated key loses its colon when it is parsed.
            if text != plain and (text.count(":") != plain.count(":") or _UNCLEAR(text)):
                self.holder[self.key] = plain


class FreeTextCall(JsonCall):
    @property
    def arguments(self) -> JsonObject:
        return {"input": self.text}

    def set_arguments(self, arguments: JsonObject) -> None:
        [text] = arguments.values()  # Its key, too, may have been masked.
        self.set_text(text)

    def disambiguate(self) -> None:
        pass


class FieldsCall(PlacedCall):
    """The arguments are the call's own fields, as with every kind that is not known."""

    @property
    def text(self) -> str:
        return encode_text(self.arguments)

    @property
    def arguments(self) -> JsonObject:
        # SDKs add nulls when they resend a call.
        fields = self.holder.items()
        return {k: v for k, v in fields if v is not None and k not in _PROTOCOL_FIELDS}

    def set_arguments(self, arguments: JsonObject) -> None:
        for key in self.arguments.keys() - arguments.keys():
            del self.holder[key]
        self.holder.update(arguments)

    def set_text(self, text: str) -> None:
        self.set_arguments(an_object(decode(text), "A call"))


def fields_call(call_id: str, name: str, item: JsonObject) -> PlacedCall:
    check_depth(item)
    return FieldsCall(call_id, name, item, item, "")


def text_call(
    kind: type[JsonCall], call_id: str, name: str, item: JsonObject, holder: JsonObject, key: str
) -> PlacedCall:
    """A call whose arguments should be a string. Some servers write an object there."""
    value = holder.get(key)
    if type(value) is str or value is None:
        return kind(call_id, name, item, holder, key)
    check_depth(value)
    return PlacedCall(call_id, name, item, holder, key)


def parse_arguments(text: str) -> JsonObject | None:
    try:
        # Models write nothing at all for a tool without parameters.
        value = decode(text) if text else {}
        check_depth(value)
    except Malformed:
        return None
    return value if type(value) is dict else None
