"""Links and images in a reply that would carry conversation data away."""

import html
import re
from functools import cached_property
from urllib.parse import unquote_plus

from stanchion.pipeline import whole_values
from stanchion.pipeline.restore import Restorer
from stanchion.pipeline.review.patterns import StreamPattern
from stanchion.pipeline.transcript import Transcript
from stanchion.pipeline.urls import host_allowed
from stanchion.pipeline.vault import PLACEHOLDER, unescaped

REMOVED = "[link removed]"

_LONGEST = 4000
# A plain address, or whatever markup makes a browser treat as one.
_START = (
    r"(?:[hH][tT][tT][pP][sS]?:|www\.|(?<=(?:\]\(|\]:|=|\s{100})\s{0,100}(?:\\?[<\"'])?)"
    r"(?=[/\\]{2}|(?:[hH][tTpPsS]{0,4})?(?:&#|&colon;|\\:)))"
)
# It ends where other markup could begin, so that an allowed URL cannot swallow another.
_PART = (
    r"<[A-Z][A-Z0-9_]{0,72}[a-z0-9]{8}>|\([^\s()<>\"`\\]{0,200}\)|\](?!\(|:\D)|'(?!\w{1,12}=)"
    r"|[^\s<>\"`)\]'\\，。；！？、）」]"
)
_SIGNS = ("tp:", "tps:", "www.", "//", "\\", "&#", "&colon;")
_FIRST_LETTERS = re.compile(r"h[tps]{0,4}\Z|w\Z|[/&]")

_PARTS = re.compile(r"(?:https?:)?[/\\]*([^/?#]*)([^?#]*)(.*)", re.IGNORECASE | re.DOTALL)
_LONG_NUMBER = re.compile(r"[0-9a-f]{20,}|[0-9]{12,}")
_LONG_WORD = re.compile(r"[A-Za-z0-9+=]{16,}")
_TRAILING = ".,;:!?'*]"


def _may_begin(text: str) -> bool:
    text = text.lower()
    return any(map(text.__contains__, _SIGNS)) or bool(_FIRST_LETTERS.search(text[-8:]))


LINK = StreamPattern(rf"{_START}(?:{_PART}|\\){{1,{_LONGEST}}}", _may_begin)
LINK_IN_JSON = StreamPattern(rf"{_START}(?:{_PART}|\\[\\/u]){{1,{_LONGEST}}}", _may_begin)


class LinkReview:
    def __init__(
        self, restorer: Restorer, transcript: Transcript, hosts: tuple[str, ...], *, in_json: bool
    ) -> None:
        self._restorer = restorer
        self._transcript = transcript
        self._hosts = hosts
        self._in_json = in_json

    def replacement(self, found: str, *, fetched: bool) -> str | None:
        """None if the link may stay."""
        written = found.rstrip(_TRAILING)
        plain = self._restorer.fill(unescaped(written) if self._in_json else written)
        url = html.unescape(plain)
        # What follows a URL that was too long to read is not reviewed.
        whole = len(found) < _LONGEST
        hosts = self._hosts if fetched else (*self._hosts, "localhost")
        if host_allowed(url, hosts) and host_allowed(plain, hosts):
            return None
        if whole and self._is_known(_plain(plain).removesuffix("/"), any_case=not fetched):
            return None
        # An image is fetched with no click, and data can be encoded in more ways than we can read.
        if fetched or not whole or PLACEHOLDER.search(written) or self._carries_data(url):
            return REMOVED + found[len(written) :]
        return None

    def _is_known(self, url: str, *, any_case: bool) -> bool:
        """A tool that repeats what it was asked does not vouch for it."""
        lower = url.lower()
        return any(
            (lower in lowered if any_case else url in text) and lower not in asked
            for text, lowered, asked in self._sources
        )

    @cached_property
    def _sources(self) -> list[tuple[str, str, str]]:
        return [
            (text := _plain(origin.text), text.lower(), _plain(origin.asked).lower())
            for origin in self._transcript.origins
        ]

    def _carries_data(self, url: str) -> bool:
        parts = _PARTS.match(url)
        assert parts
        host, path, query = parts.groups()
        if _LONG_NUMBER.search(url) or any(map(_is_opaque, _LONG_WORD.findall(url))):
            return True
        values = [field.rpartition("=")[2] for field in re.split(r"[?&]", query.partition("#")[0])]
        # A plain word in a path names a page. Numbers, addresses and phrases are data.
        names = [*re.split(r"[.@:]", host)[:-2], *path.split("/"), query.partition("#")[2]]
        values += [name for name in names if re.search(r"\d{3}|[%@+]|[^\0-\x7f]", name)]
        said = (unquote_plus(value).lower().strip() for value in values)
        return any(len(text.encode(errors="replace")) > 3 and self._was_said(text) for text in said)

    def _was_said(self, text: str) -> bool:
        words = [word for word in re.split(r"[\s,;|_]+", text) if re.search(r"\d{3}|@", word)]
        return any(part in said for part in (text, *words) for _, said, _ in self._sources)


def _is_opaque(word: str) -> bool:
    return sum(map(str.isupper, word)) > 1 and any(map(str.isdigit, word))


def _plain(text: str) -> str:
    """Without the escapes that JSON and HTML put into a URL."""
    return whole_values.unescaped(text).replace("\\/", "/").replace("&amp;", "&")
