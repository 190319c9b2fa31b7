"""Whether a place in a text lies inside a URL, and where that URL leads."""

import re
from collections.abc import Sequence

from stanchion.config.lookup import matches

_URL = re.compile(
    r"[a-z][a-z0-9+.-]{0,20}:[/\\]{2}|https?:|(?<![\w/:])//(?=\w)|www\."
    r"|(?<![\w.@/-])(?:[a-z0-9-]{1,63}\.){1,8}(?:[a-z]{2,24}|\d{1,3})(?::\d{1,5})?(?=[/?#])",
    re.IGNORECASE | re.ASCII,
)
# Outside a link's markup, a quote or a Chinese stop ends a URL as a space does.
_WORD_END = re.compile(r"\s")
_PROSE_END = re.compile(r'[\s"，。；！？、）」]')
_LINK = re.compile(r"\]\(\s*<?|\]:\s*<?")
_ATTRIBUTE = re.compile(r"""(?i)(?:src|href|srcset|action|poster|data|background)\s*=\s*["']""")
_HOST_END = re.compile(r"(?:[a-z][a-z0-9+.-]*:)?/*[^/?#]*[/?#]", re.IGNORECASE)


def url_start(before: str) -> int | None:
    """Where the URL begins that is still open at the end of a text."""
    for quote in "\"'":
        at = before.rfind(quote) + 1
        if at and _opens(_ATTRIBUTE, before, at) and not before.startswith("mailto:", at):
            return at
    angle = before.rfind("](<") + 3
    if angle > 2 and before.count("<", angle) >= before.count(">", angle):
        return angle
    backwards = before[::-1]
    word = _run_start(_WORD_END, backwards)
    links = list(_LINK.finditer(before, max(0, word - 8)))
    if links and links[-1].end() >= word and not _closed(before, links[-1].end()):
        at = links[-1].end()
        if links[-1][0].startswith("](") and not before.startswith(("mailto:", "tel:"), at):
            return at
    else:
        word = _run_start(_PROSE_END, backwards)
    url = _URL.search(before, word)
    return url.start() if url else None


def host_allowed(url: str, patterns: Sequence[str]) -> bool:
    from stanchion.policy.parsers.urls import host_of

    try:
        return bool(patterns) and matches(host_of(url), [pattern.lower() for pattern in patterns])
    except ValueError:
        return False


def leads_to_allowed_host(beginning: str, patterns: Sequence[str]) -> bool:
    """For a URL whose end is not known. Its host must be complete."""
    site = _HOST_END.match(beginning)
    return bool(site and not site[0].endswith("//") and host_allowed(site[0], patterns))


def _opens(pattern: re.Pattern[str], text: str, at: int) -> bool:
    return any(match.end() == at for match in pattern.finditer(text, max(0, at - 200), at))


def _closed(text: str, start: int) -> bool:
    return text.count(")", start) > text.count("(", start)


def _run_start(end: re.Pattern[str], backwards: str) -> int:
    stop = end.search(backwards)
    return len(backwards) - stop.start() if stop else 0
