"""Putting real values back, in reply text and in a call's arguments."""

import re
from collections.abc import Sequence

from stanchion.config.lookup import matches
from stanchion.config.tools import ToolRule
from stanchion.core import jsonio
from stanchion.core.jsonio import Json, JsonObject
from stanchion.detect.pii.types import CONTACT_TYPES
from stanchion.pipeline.transcript import Transcript
from stanchion.pipeline.urls import leads_to_allowed_host, url_start
from stanchion.pipeline.vault import PLACEHOLDER, Vault
from stanchion.policy.facts import Unrestored

_BEGINNING = re.compile(r"<(?:[A-Z][A-Z0-9_]{0,63}(?:_[a-z0-9]{0,8})?)?\Z")
_URL_REST = re.compile(rf"(?:{PLACEHOLDER.pattern}|[^\s<>\"'`)\]，。；]){{1,2000}}")
_WHOLE_URL = re.compile(r"\s*(?:https?|wss?|ftp):", re.IGNORECASE)
_URL_ARGUMENT = re.compile(r"(?:\A|[._-])(?i:ur[li]s?|href)\Z|[a-z]U(?:r[li]|R[LI])s?\Z")
_AS_HOST = re.compile(rf"{PLACEHOLDER.pattern}[\w-]{{0,63}}(?:\.[\w-]{{1,63}}){{2,8}}[/?#]")
# Models often drop a placeholder's brackets, and sometimes escape them.
_BARE = re.compile(
    r"(?:(?P<escaped>%3[Cc]|&lt;)|(?<![<A-Z_]))(?P<name>[A-Z][A-Z0-9_]{0,63}_[a-z0-9]{8})(?![a-z0-9])"
)
_LOOK_BACK = 20_000


class Restorer:
    def __init__(self, vault: Vault, transcript: Transcript, hosts: Sequence[str]) -> None:
        self.vault = vault
        self._transcript = transcript
        self._hosts = hosts

    def fill(self, text: str) -> str:
        return PLACEHOLDER.sub(lambda match: self.vault.value_of(match[0]) or match[0], text)

    def may_enter(self, beginning: str, rest: str, hosts: Sequence[str] = ()) -> bool:
        """Whether values may go into a URL: its host is allowed, or it is where they came from."""
        if len(beginning) > _LOOK_BACK // 2:
            return False  # Its true beginning may be out of sight.
        if leads_to_allowed_host(beginning, (*self._hosts, *hosts)):
            return True
        url = self.fill(beginning + rest).rstrip(".,;:!?")
        return any(url in origin.text for origin in self._transcript.origins)

    def arguments(
        self, arguments: JsonObject, rule: ToolRule
    ) -> tuple[JsonObject, tuple[Unrestored, ...]]:
        """The real arguments, and the values in them that the call may not have unasked."""
        problems: dict[Unrestored, None] = {}
        masks = self.vault.masks()

        def restore(path: jsonio.Path, leaf: Json) -> Json:
            if not isinstance(leaf, str):
                return leaf
            name = ".".join([part for part in path if isinstance(part, str)])
            for mask, kind in masks.items():
                if mask in leaf:
                    problems[Unrestored(name, kind, "unknown")] = None

            def bracketed(bare: re.Match[str]) -> str:
                whole = f"<{bare['name']}>"
                if self.vault.value_of(whole) is None:
                    return bare[0]
                if bare["escaped"]:
                    problems[Unrestored(name, bare["name"][:-9], "unknown")] = None
                return bare[0] if bare["escaped"] else whole

            if "_" in leaf and self.vault.values:
                leaf = _BARE.sub(bracketed, leaf)
            for match in PLACEHOLDER.finditer(leaf):
                if problem := self._problem(name, leaf, match, rule):
                    problems[problem] = None
            return self.fill(leaf)

        return jsonio.map_leaves(arguments, restore, keys=True), tuple(problems)

    def _problem(
        self, name: str, leaf: str, match: re.Match[str], rule: ToolRule
    ) -> Unrestored | None:
        kind = match[1]
        if self.vault.value_of(match[0]) is None:
            # One that somebody typed, or that a file holds, is just text.
            typed = any(match[0] in origin.text for origin in self._transcript.origins)
            return None if typed else Unrestored(name, kind, "unknown")
        if kind not in CONTACT_TYPES and not matches(kind, rule.reveal):
            return Unrestored(name, kind, "not_revealed")
        argument = rule.arguments.get(name)
        before = leaf[max(0, match.start() - _LOOK_BACK) : match.start()]
        whole = (
            (argument and argument.kind == "url")
            or _URL_ARGUMENT.search(name)
            or (_WHOLE_URL.match(leaf) and "\n" not in before.strip())
        )
        start = 0 if whole else _url_start(before)
        if whole:
            before = leaf[: min(match.start(), _LOOK_BACK)]
        elif start is None and _AS_HOST.match(leaf, match.start()):
            start = len(before)
        if start is None:
            return None
        tail = _URL_REST.match(leaf, match.start())
        rest = leaf[match.start() :] if whole or not tail else tail[0]
        hosts = (*rule.allowed_destinations, *((argument and argument.hosts) or ()))
        allowed = self.may_enter(before[start:].lstrip(), rest, hosts)
        return None if allowed else Unrestored(name, kind, "url")


class RestoringFilter:
    """Restores contact data in a reply. Only what may become a placeholder is held back."""

    def __init__(self, restorer: Restorer, *, in_json: bool) -> None:
        self._restorer = restorer
        self._in_json = in_json
        self._sent: list[str] = []
        self._held = ""

    def feed(self, piece: str) -> str:
        if not self._held and "<" not in piece:
            self._sent.append(piece)
            return piece
        return self._release(self._held + piece, final=False)

    def close(self) -> str:
        return self._release(self._held, final=True) if self._held else ""

    def _release(self, text: str, *, final: bool) -> str:
        before = "".join(self._sent)[-_LOOK_BACK:]
        out, at = [], 0
        growing = None if final else _BEGINNING.search(text, max(0, len(text) - 90))
        end = growing.start() if growing else len(text)
        while match := PLACEHOLDER.search(text, at):
            out.append(text[at : match.start()])
            before, at = (before + out[-1])[-_LOOK_BACK:], match.start()
            start = _url_start(before)
            if start is None:
                out.append(self._restored(match))
                at = match.end()
            else:
                rest = _URL_REST.match(text, at)
                assert rest
                if rest.end() >= end and not final:
                    end = at  # Only the whole URL tells where its values came from.
                    break
                allowed = self._restorer.may_enter(before[start:], rest[0])
                out.append(PLACEHOLDER.sub(self._restored, rest[0]) if allowed else rest[0])
                at = rest.end()
            before += out[-1]
        out.append(text[at:end])
        self._sent, self._held = [before, out[-1]], text[end:]
        return "".join(out)

    def _restored(self, match: re.Match[str]) -> str:
        value = self._restorer.vault.value_of(match[0]) if match[1] in CONTACT_TYPES else None
        if value is None:
            return match[0]
        return jsonio.encode_text(value)[1:-1] if self._in_json else value


def _url_start(before: str) -> int | None:
    """A word too long to see the beginning of counts as a URL."""
    if len(before) >= _LOOK_BACK and not re.search(r"[\s，。]", before):
        return 0
    return url_start(before)
