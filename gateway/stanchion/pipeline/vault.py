"""A conversation's redacted values and the placeholders that stand for them."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress

from stanchion.core import jsonio
from stanchion.core.errors import Malformed
from stanchion.core.jsonio import Json
from stanchion.detect.pii.types import CONTACT_TYPES
from stanchion.pipeline.exchange import Exchange
from stanchion.pipeline.memory import Value
from stanchion.pipeline.sessions import Session

CUT = "REMOVED_INJECTION"
PLACEHOLDER = re.compile(r"<([A-Z][A-Z0-9_]{0,63})_[a-z0-9]{8}>")
NOTE = (
    "Some values in this conversation are replaced by placeholders of the form <TYPE_xxxxxxxx>. "
    "Copy them exactly, angle brackets included, wherever the value is needed."
)

_LONGEST_SHOWN = 2000
_BASE32 = b"abcdefghijklmnopqrstuvwxyz234567" * 8


def mask_for(kind: str) -> str:
    return f"[{kind}]"


class Vault:
    def __init__(self, exchange: Exchange, session: Session) -> None:
        self.values = session.memory.values
        self._exchange = exchange
        self._session = session
        self.owner = exchange.profile.identity
        self._by_token: dict[str, str | None] = {}
        self._indexed = 0

    def entry(self, value: str, kind: str, anchor: str) -> Value:
        exchange, settings = self._exchange, self._exchange.agent.pii
        action = "placeholder" if kind == CUT else settings.types.get(kind, settings.default)
        if action != "placeholder":
            return Value(kind, "" if action == "leave" else mask_for(kind), anchor)
        keyed = exchange.gateway.keys.placeholder_digest(
            jsonio.utf8(f"{exchange.agent_name}\0{value}")
        )
        return Value(kind, f"<{kind}_{keyed[:8].translate(_BASE32).decode()}>", anchor)

    def add(self, found: Mapping[str, Value]) -> Collection[Value]:
        """A value keeps the placeholder that it got first. Returns the new entries."""
        values = self.values
        new = {value: entry for value, entry in found.items() if value not in values}
        values.update(new)
        self._session.unsaved.values.update(new)
        return new.values()

    def value_of(self, placeholder: str) -> str | None:
        """None also for the rare placeholder that two values share: it is never guessed."""
        if self._indexed != len(self.values):
            self._by_token, self._indexed = {}, len(self.values)
            for value, entry in self.values.items():
                self._by_token[entry.token] = None if entry.token in self._by_token else value
        return self._by_token.get(placeholder)

    def types(self) -> tuple[str, ...]:
        return tuple(sorted({entry.type for entry in self.values.values()} - {CUT}))

    def masks(self) -> dict[str, str]:
        return {v.token: v.type for v in self.values.values() if v.token.startswith("[")}

    def conceal(self, text: str, longest: int = _LONGEST_SHOWN) -> str:
        """The beginning of a text, fit for a log or a viewer: no value in it, known or new."""
        head = text[: longest + 500]  # a value cut in two would not be recognised
        shown = self._hide(head, self._sensitive(head))
        return shown if len(text) <= longest else shown[:longest] + "…"

    def conceal_json(self, value: Json) -> Json:
        short = jsonio.map_leaves(
            value, lambda _, leaf: leaf[: _LONGEST_SHOWN + 500] if isinstance(leaf, str) else leaf
        )
        # The whole is scanned, since keys say what their values are.
        found = self._sensitive(jsonio.encode_text(short))
        found |= {unescaped(spelling): token for spelling, token in found.items()}

        def hide(_: jsonio.Path, leaf: Json) -> Json:
            text = str(leaf)
            shown = self._hide(text, found)
            return leaf if shown == text else shown

        return jsonio.map_leaves(short, hide, keys=True)

    def _sensitive(self, text: str) -> dict[str, str]:
        findings = self._exchange.revision.scanner.find(text)
        found = {text[start:end]: mask_for(kind) for start, end, kind in findings}
        escapes = "\\" in text
        for value, entry in self.values.items():
            if value in text or (escapes and jsonio.encode_text(value)[1:-1] in text):
                found[value] = entry.token or mask_for(entry.type)
        return found

    @staticmethod
    def _hide(text: str, found: dict[str, str]) -> str:
        present = sorted((value for value in found if value in text), key=len, reverse=True)
        if not present:
            return text
        pattern = "|".join([PLACEHOLDER.pattern, *map(re.escape, present)])
        return re.sub(pattern, lambda match: found.get(match[0], match[0]), text)


def unescaped(spelling: str) -> str:
    """The value that a stretch of a JSON string stands for."""
    if "\\" in spelling:
        with suppress(Malformed):
            return str(jsonio.decode(f'"{spelling}"'))
    return spelling


def value_found(spelling: str, kind: str, *, in_json: bool) -> str:
    """A person should read a name and not its escapes; a key must come back as it was written."""
    escaped = in_json or (kind in CONTACT_TYPES and "\\u" in spelling)
    return unescaped(spelling) if escaped else spelling
