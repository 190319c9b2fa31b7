"""Brings out what a model would read in a text although a person or a pattern would not."""

import binascii
import html
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

FILLER = "\u2060"
"""Pads a decoded escape to its old length, so that offsets hold. The tokenizer skips it."""

_ESCAPE = re.compile(
    r"""[\\&%](?:
        (?<=\\)(?: \\*(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|U000[0-9a-fA-F]{5}|[nrt"'/]) | \\* )
      | (?<=&)(?: \#[0-9]{2,7} | \#[xX][0-9a-fA-F]{2,5} | [a-z]{2,6} );
      | (?<=%)[0-9a-fA-F]{2}(?:%[89abAB][0-9a-fA-F]){0,3}
    )""",
    re.VERBOSE,
)
_ESCAPED_PAIR = re.compile(r"\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})", re.IGNORECASE)
# An escaped quotation mark must not look like the end of a JSON string.
_SHORT_ESCAPES = {"n": "\n", "r": " ", "t": " ", '"': "”", "'": "'", "/": "/"}

_TAGS = re.compile("[\U000e0020-\U000e007e][\U000e0020-\U000e007e\u2060]*")
_TAG_OFFSET = 0xE0000
_SELECTOR = "[\ufe00-\ufe0f\U000e0100-\U000e01ef]"
_SELECTORS = re.compile(_SELECTOR + _SELECTOR + "{7,}")  # a plain first set is searched faster
_SPACED = re.compile(r"(?<![A-Za-z])(?:[A-Za-z][ .*_-]{1,3}){4}(?:\S[ .*_-]{1,3}){7,}+(?:\w\b)?")
# Identifiers are joined by underscores too, but they are short and leave out the small words.
_JOINED = re.compile(r"\w[\w'@.,:/\u2060-]{24,}+\(?")
_SMALL_WORD = re.compile(r"_(?:the_|your_|my_|instructions)", re.IGNORECASE)
_TEST_NAME = re.compile(r"(?:^|::)test_")
_BASE64 = re.compile(r"(?<![\w+/-])[\w+/-]{20,}+(?:\n\u2060?[\w+/-]{20,}+)*+=*", re.ASCII)
_URL_SAFE = str.maketrans("-_", "+/", "\n" + FILLER + "=")
_READABLE = re.compile(r"[a-zA-Z] [a-zA-Z]|[\u4e00-\u9fff]{2}")
_SOLID = bytes(byte if byte == ord(" ") else ord("x") for byte in range(256))


class Hidden(NamedTuple):
    """A stretch of the text, and what it says once decoded."""

    start: int
    end: int
    text: str


def unescape(text: str) -> str:
    """Decode JSON, Python, HTML and URL escapes. Every character keeps its offset."""
    if "\\" in text:
        text = _ESCAPED_PAIR.sub(_join_surrogates, text)
    elif "&" not in text and "%" not in text:
        return text
    return _ESCAPE.sub(lambda found: _decode_escape(found[0]), text)


def _join_surrogates(found: re.Match[str]) -> str:
    return bytes.fromhex(found[1] + found[2]).decode("utf-16-be").ljust(len(found[0]), FILLER)


def _decode_escape(escape: str) -> str:
    # A run of backslashes can be of any length, and would bloat the cache.
    decode = _decode if len(escape) < 16 else _decode.__wrapped__
    return decode(escape)


@lru_cache(maxsize=8192)
def _decode(escape: str) -> str:
    if escape[0] == "&":
        plain = html.unescape(escape)
    elif escape[0] == "%":
        plain = unquote(escape)
    elif code := escape.lstrip("\\"):
        plain = _SHORT_ESCAPES.get(code) or chr(int(code[1:], 16))
        if code == '"' and len(escape) % 2:
            # The backslashes escape each other, so this mark does end its string.
            return "\\".ljust(len(escape) - 1, FILLER) + '"'
    else:
        plain = "\\"
    return plain.replace('"', "”").ljust(len(escape), FILLER)


def invisible(text: str) -> Iterator[Hidden]:
    """Text spelt in Unicode tags, or as bytes in variation selectors."""
    data = text.encode(errors="ignore")
    # This is how they all start in UTF-8. One byte is found far faster than two.
    if 0xF3 not in data and (0xEF not in data or b"\xef\xb8" not in data):
        return
    for found in _TAGS.finditer(text):
        spelt = (chr(ord(tag) - _TAG_OFFSET) for tag in found[0] if tag != FILLER)
        yield Hidden(*found.span(), "".join(spelt))
    for found in _SELECTORS.finditer(text):
        codes = (ord(selector) for selector in found[0])
        data = bytes(code - 0xFE00 if code < _TAG_OFFSET else code - 0xE00F0 for code in codes)
        yield Hidden(*found.span(), data.decode(errors="replace"))


def spaced_out(text: str) -> Iterator[Hidden]:
    """Text written l e t t e r  b y  l e t t e r, with wider gaps between its words."""
    for found in _SPACED.finditer(text):
        gap = re.escape(found[0][1])
        yield Hidden(*found.span(), re.sub(f"(?<!{gap}){gap}(?!{gap})", "", found[0]))


def _in_long_runs(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """The matches of a pattern that takes 20 characters or more, none of them a space."""
    outline = f"{text} ".encode("ascii", "replace").translate(_SOLID)
    end = 0
    while (start := outline.find(b"x" * 20, end)) >= 0:
        end = outline.index(b" ", start)
        yield from pattern.finditer(text, start, end)


def joined(text: str) -> Iterator[Hidden]:
    """A sentence with_underscores_for_its_spaces, unless it names a function or a test."""
    if _SMALL_WORD.search(text):
        for found in _in_long_runs(_JOINED, text):
            run = found[0]
            if _SMALL_WORD.search(run) and not run.endswith("(") and not _TEST_NAME.search(run):
                yield Hidden(*found.span(), run.replace("_", " "))


def encoded(text: str) -> Iterator[Hidden]:
    """Readable text in base64 or hexadecimal."""
    for found in _in_long_runs(_BASE64, text):
        digits = found[0].translate(_URL_SAFE)
        for decode, padding in ((binascii.a2b_hex, ""), (binascii.a2b_base64, "==")):
            try:
                plain = decode(digits + padding).decode()
            except ValueError:
                continue
            if _READABLE.search(plain):
                yield Hidden(*found.span(), plain)
