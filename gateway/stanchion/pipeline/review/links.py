"""Links and images in a reply that would carry conversation data away."""

import html
import re
from functools import cached_property
from urllib.parse import unquote_plus

from stanchion.pipeline.restore import Restorer
from stanchion.pipeline.review.patterns import StreamPattern
from stanchion.pipeline.transcript import Transcript
from stanchion.pipeline.urls import host_allowed
from stanchion.pipeline.vault import PLACEHOLDER

_BODY = (
    r"(?:<[A-Z][A-Z0-9_]{0,72}[a-z0-9]{8}>|\([^\s()]{0,200}\)|[^\s<>\"`)，。；！？、）」]){1,4000}"
)
# A plain address, or whatever markup makes a browser treat as one.
LINK = StreamPattern(
    rf"(?:[hH][tT][tT][pP][sS]?:|www\.|(?<=(?:\]\(|\]:|=)\s?[<\"']?)(?=[/\\]{{2}}|\w{{0,5}}&#)){_BODY}"
)
REMOVED = "[link removed]"

_IMAGE = re.compile(
    r"(?:!\[(?:[^\[\]]|\[[^\]]*\])*\]\(|\A[^\[]{200,}\]\(|!\[[\s\S]*\]:"
    r"|(?:src|srcset|poster|background|data)\s*=|url\()\s*[<\"']?\Z",
    re.IGNORECASE,
)
_PARTS = re.compile(r"(?:https?:)?[/\\]*([^/?#]*)([^?#]*)(.*)", re.IGNORECASE)
_OPAQUE = re.compile(
    r"[0-9a-f]{20,}|[0-9]{12,}|(?=[\w+=]*[A-Z][\w+=]*[A-Z])(?=[\w+=]*\d)[A-Za-z\d+=]{16,}", re.ASCII
)
_TRAILING = ".,;:!?'*]"


class LinkReview:
    def __init__(self, restorer: Restorer, transcript: Transcript, hosts: tuple[str, ...]) -> None:
        self._restorer = restorer
        self._transcript = transcript
        self._hosts = hosts

    def replacement(self, found: str, before: str) -> str | None:
        """None if the link may stay."""
        written = found.rstrip(_TRAILING)
        url = html.unescape(self._restorer.fill(written))
        if host_allowed(url, self._hosts) or url.lower().removesuffix("/") in self._conversation:
            return None
        # An image is fetched with no click, and data can be encoded in more ways than we can read.
        if _IMAGE.search(before) or PLACEHOLDER.search(written) or self._carries_data(url):
            return REMOVED + found[len(written) :]
        return None

    @cached_property
    def _conversation(self) -> str:
        return "\n".join([origin.text for origin in self._transcript.origins]).lower()

    def _carries_data(self, url: str) -> bool:
        parts = _PARTS.match(url)
        assert parts
        host, path, query = parts.groups()
        if _OPAQUE.search(url):
            return True
        values = [field.rpartition("=")[2] for field in re.split(r"[?&]", query.partition("#")[0])]
        # A plain word in a path names a page. Numbers, addresses and phrases are data.
        names = [*re.split(r"[.@:]", host)[:-2], *path.split("/"), query.partition("#")[2]]
        values += [name for name in names if re.search(r"\d{3}|[%@+]|[^\0-\x7f]", name)]
        said = (unquote_plus(value).lower().strip() for value in values)
        return any(len(text.encode(errors="replace")) > 3 and self._was_said(text) for text in said)

    def _was_said(self, text: str) -> bool:
        words = [word for word in re.split(r"[\s,;|_]+", text) if re.search(r"\d{3}|@", word)]
        return any(part in self._conversation for part in (text, *words))
