"""Whether a reader's screen would fetch a URL by itself, as it does an image."""

import re

from stanchion.pipeline.vault import PLACEHOLDER

_TOKEN = re.compile(
    r"(?P<fence>(?<=\n)(?P<ticks>`{3,})(?P<language>[\w+#.-]*)\r?(?=\n))|(?P<other>```+|~~~+)"
    r"|(?P<blank>\n\r?(?=\n))|!\[[^\[\]`~\\<]*\](?P<inline>\(\s*<?\Z)?|(?P<nested>!\[)"
    rf"|(?!{PLACEHOLDER.pattern})(?P<tag><[A-Za-z/!?])"
)
_ATTRIBUTE = re.compile(
    r"(?:(?:src|srcset|poster|background|data|href)\s*=|url\(|@import|\d[wx],)\Z", re.IGNORECASE
)
_ANCHOR = re.compile(r'<a(?:\s+[\w-]+="[^"<>]*")*\s+href\s*=\Z', re.IGNORECASE)
_PADDING = " \t\r\n\"'<\\"
_LONGEST_TAG = 300


class Markup:
    """Follows a text of Markdown or HTML. Where renderers may differ, it assumes the worst."""

    def __init__(self, *, in_json: bool) -> None:
        self._last = "\n"
        self._fence = 0  # the length of the one that is open
        self._fences_are_plain = True
        self._html = in_json  # There a tag can be written in escapes.
        self._open_image = False  # with brackets in its description, in this paragraph

    def fetches(self, since: str, url: str) -> bool:
        """`since` is the text between the URL before and this one."""
        inline = self._read(self._last + since)
        lead = since.rstrip(_PADDING)[-_LONGEST_TAG:]
        fetched = not self._fence and (
            inline
            or (self._open_image and lead.endswith("]("))
            or lead.endswith("]:")  # The image that refers to it may come later.
            or (self._html and bool(_ATTRIBUTE.search(lead)) and not _ANCHOR.search(lead))
        )
        self._open_image |= "![" in url
        self._last = ""
        return fetched

    def _read(self, text: str) -> bool:
        """Whether it ends where an image's address begins."""
        inline = False
        for token in _TOKEN.finditer(text):
            if token["fence"] or token["other"]:
                self._cross_fence(len(token["ticks"] or ""), token["language"])
            elif not self._fence:
                inline = bool(token["inline"])
                self._html |= bool(token["tag"])
                self._open_image = bool(
                    token["nested"] or (self._open_image and not token["blank"])
                )
        return inline

    def _cross_fence(self, length: int, language: str | None) -> None:
        if not length or (self._fence and (language or length < self._fence)):
            self._fences_are_plain = False
        opens = not self._fence and self._fences_are_plain and not self._html
        self._fence = length if opens else 0
