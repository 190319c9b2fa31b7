"""Finding a value in a text as a whole, and not as part of a longer one."""

import json
import re
from collections.abc import Iterator
from functools import cached_property

import regex

_MOST_NEAR_MISSES = 100_000
_REACH = 16

WEB = re.compile(r"https?://", re.IGNORECASE)
_PATH = re.compile(r"(?:https?://)?[\w.-]+\.\w+(?::\d+)?([/?#].*?)/?", re.IGNORECASE)
_UNICODE_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
# These lower to another letter's small form, or to two characters: the Kelvin sign gives `k`.
_UNFOLDED = "\u0130\u03f4\u1e9e\u2126\u212a\u212b"

# A value is part of a longer one if a letter or digit touches it, directly or across a sign.
# Scripts that leave no space around a foreign word do not count.
_LETTER = r"[\w--[\p{Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}]]"
_PART_BEFORE = regex.compile(rf"(?V1)(?<={_LETTER}[.@+/%'-]*)(?<!\\[nrt])")
_PART_AFTER = regex.compile(rf"(?V1)[.@+/%-]*{_LETTER}|[?#&=][a-z0-9]|:\d|,\d{{3}}(?!\d)")
# Between Chinese characters only a word that introduces or follows a name shows where it ends.
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]{2}")
_LEADS_IN = re.compile(
    r"(?:[给給向跟和与與及或把为為是叫到往至对對找请請让讓的由从從]"
    r"|通知|联系|聯繫|告诉|告訴|回复|回覆|抄送|提醒|添加|删除|查询|客户|用户|同事|供应商|收[件款]人)\Z"
)
_LEADS_ON = re.compile(
    r"[的和与與及或吧了呢吗嗎啊说說]|先生|女士|老师|经理|同学|以及|一下|[这那]边|[账帐][户号]"
    r"|[发發][送一个個封条條邮郵消短信]|[转轉汇匯付打][账帐賬款钱錢电電一个個\d]|支付|退款"
)

_SHORT = re.compile(r"\d{1,3}|.", re.DOTALL)
_LABEL = re.compile(r"""(?:#|(?<![a-z])(?:id|no\.|number)|编号)[\s"'_:：=]{0,5}\Z""")
_SPACING = re.compile(r"[ \u00a0\u202f()-]")
_NUMBER = re.compile(r"\+?\d{7,19}|[a-z]{2}\d\d[a-z0-9]{8,30}")
_SPACED_NUMBER = re.compile(
    r"[a-z]{2}\d\d(?:[ \u00a0\u202f-][a-z0-9]{4}(?![a-z0-9])){2,7}"
    r"(?:[ \u00a0\u202f-][a-z0-9]{1,3}(?![a-z0-9]))?"
    r"|\+?\d++(?:[ \u00a0\u202f()-]{1,2}\d++)*+"
)
_LAST_WORD = re.compile(r"\W[a-z]+\Z")


def fold(text: str) -> str:
    """Lower case of the same length, in which no look-alike becomes the letter that it mimics."""
    parts = re.split(f"([{_UNFOLDED}])", text) if any(c in text for c in _UNFOLDED) else [text]
    parts[::2] = [part.lower() for part in parts[::2]]
    return "".join(parts)


def unescaped(text: str) -> str:
    if "\\" not in text:
        return text
    return _UNICODE_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)


def is_short(value: str) -> bool:
    """So short that a text may hold it by chance, as a date or a count."""
    return bool(_SHORT.fullmatch(value))


def mentions(text: str, value: str) -> bool:
    """Loosely: also inside a longer value, unless it is short."""
    text = fold(unescaped(text))
    if is_short(value):
        return bool(re.search(rf"(?<!\d){re.escape(fold(value))}(?!\d)", text))
    if number := _number(fold(value)):
        return number.removeprefix("+") in _SPACING.sub("", text)
    return any(spelling in text for spelling in _spellings(value))


def _spellings(value: str) -> list[str]:
    value = fold(value)
    if WEB.match(value):
        value = value.removesuffix("/")
        return [value] if "@" in value else [value, WEB.sub("", value, count=1)]
    if number := _number(value):
        # With spaces it could be some groups of a longer number.
        return [number] if " " in value else list(dict.fromkeys((value, number)))
    return list(dict.fromkeys((value, json.dumps(value, ensure_ascii=False)[1:-1])))


class Haystack:
    """Texts joined by NUL. Searching ends, with nothing found, after too many near misses."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._folded = fold(text)
        self._patience = _MOST_NEAR_MISSES

    def renew(self) -> None:
        self._patience = _MOST_NEAR_MISSES

    def find(self, value: str, start: int = 0, *, labelled: bool = False) -> tuple[int, int] | None:
        """The first place from `start`. With `labelled`, it must stand alone or be called an id."""
        if "\0" in value:
            return None
        # A host has no letter case, but a path has.
        path = url[1] if (url := _PATH.fullmatch(value)) else ""
        firsts = []
        for places in self._candidates(value, start):
            for at, end in places:
                if self._patience <= 0:
                    return None
                self._patience -= 1
                cased = path in self.text[at:end] or path == "/"
                if cased and self._whole(at, end) and (not labelled or self._labelled(at, end)):
                    firsts.append((at, end))
                    break
        return min(firsts, default=None)

    def _candidates(self, value: str, start: int) -> Iterator[Iterator[tuple[int, int]]]:
        for spelling in filter(None, _spellings(value)):
            yield self._occurrences(spelling, start)
        if number := _number(fold(value)):
            yield (place for place in self._numbers.get(number, ()) if place[0] >= start)

    def _occurrences(self, spelling: str, start: int) -> Iterator[tuple[int, int]]:
        while (at := self._folded.find(spelling, start)) >= 0:
            yield at, at + len(spelling)
            start = at + len(spelling)

    @cached_property
    def _numbers(self) -> dict[str, list[tuple[int, int]]]:
        places: dict[str, list[tuple[int, int]]] = {}
        for match in _SPACED_NUMBER.finditer(self._folded):
            written = match[0]
            while number := _number(written):
                places.setdefault(number, []).append((match.start(), match.start() + len(written)))
                # A short word after an IBAN looks like one more of its groups.
                written, words = _LAST_WORD.subn("", written)
                if not words:
                    break
        return places

    def _whole(self, at: int, end: int) -> bool:
        text = self._folded
        before, after = text[max(0, at - _REACH) : at], text[end : end + _REACH]
        if _PART_BEFORE.match(before, len(before)) or _PART_AFTER.match(after):
            return False
        if _UNSPACED.match(before[-1:] + text[at]) and not _LEADS_IN.search(before):
            return False
        return not _UNSPACED.match(text[end - 1] + after[:1]) or bool(_LEADS_ON.match(after))

    def _labelled(self, at: int, end: int) -> bool:
        before = self._folded[max(0, at - _REACH) : at]
        alone = before[-1:] in ("", "\0") and self._folded[end : end + 1] in ("", "\0")
        return alone or bool(_LABEL.search(before))


def _number(value: str) -> str | None:
    """A phone, card or account number without its spacing."""
    compact = _SPACING.sub("", value)
    return compact if _NUMBER.fullmatch(compact) else None
