"""Decides which of the tagger's guesses are names and addresses, in the light of the whole text."""

import re

from stanchion.detect.findings import Finding
from stanchion.detect.pii.spans import flatten
from stanchion.detect.pii.tagger import Guess
from stanchion.detect.pii.types import PERSON

_SURE = 0.5
# Capitals are evidence that the network, trained on careless text too, makes too little of.
_SURE_FULL_NAME, _SURE_CAPITALIZED, _SURE_LOWER_CASE, _SURE_ACRONYM = 0.2, 0.4, 0.7, 0.9
_SURE_IN_CODE = 0.97
_CORE = re.compile(r"[#\w](?:.*\w)?", re.DOTALL)
_NAME = re.compile(r"[^\W\d_]++(?:(?:[ '·•-]|\. ?| ['-] |, (?=[JS]r|MD|PhD|DDS))[^\W\d_]++)*+")
_AFTER_INITIAL = re.compile(r"(?<=[a-z] [A-HJ-Z])\.? [A-Z][a-z]+")
# A model that is told "You are <PERSON_…>" no longer knows its own name.
_ASSISTANT = re.compile(
    r"(?i)(?:claude|gemini|codex|copilot|cline|llama|qwen|mistral|grok|siri)"
    r"(?:[ -](?:code|opus|sonnet|haiku))?"
)
_NAMESAKE = re.compile(r"(?:'?s)? (?:disease|syndrome|lymphoma|sarcoma|palsy|theorem|algorithm)\b")
_SURNAME_FIRST = re.compile(
    r"""(?i:(?<=name: )|(?<=name": "))[A-Z][\w'-]+, [A-Z][\w'-]+(?: [A-Z]\.?)?(?=["\r\n]|  |\Z)"""
)
_CAMEL_CASE = re.compile(r"\b[a-z]{3,}[A-Z]")
_IN_IDENTIFIER = re.compile(r"(?<=[a-z0-9_]\.)[a-z]|(?<=[/\\$@\d_])|(?<=::)|(?<=--)[a-z]", re.ASCII)
_IDENTIFIER_GOES_ON = re.compile(
    r"""[\d_@=\\]|\(\)|\.[a-z_]{2}|::|["']: ?["'\d\[{]|/[a-z]""", re.ASCII
)
_CODE_MARKS = (
    "()",
    " = ",
    "self.",
    '"""',
    ";\n",
    "):\n",
    ") {",
    "=>",
    "\n * ",
    "#define",
    "import ",
)
_CODE_CONTEXT = 400
_UP_TO_POSTCODE = re.compile(
    r"(?<!\d{5})\.?(?:(?:,\s?|\s)[\s>]{0,6}(?!Tel|Phone|Fax|Order|ID)[A-ZÀ-Þ][^\W\d]*+){0,5},?[\s>]{1,6}"
    r"(?:\d{5}(?:-\d{4})?|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z][A-Z\d])(?![\w-]| \d)"
)
_UNIT_BEFORE = re.compile(r"\b(?:Blk|Block|Flat|Apt|Unit|Suite|Plot|House|No)\.? \Z")
_UNIT_AFTER = re.compile(r"(?<=\d)(?:[号號]?[楼樓]|[室层層号號栋棟]|单元)")
_NOT_HEXADECIMAL = re.compile(r"[^\W\dA-F]")
_ADDRESS_MARK = re.compile(r"\d|[路街道巷号村]")


def _names(text: str, start: int, end: int) -> list[tuple[int, int]]:
    if surname := _AFTER_INITIAL.match(text, end):
        end = surname.end()
    if _NAMESAKE.match(text, end):
        return []
    if text[start - 2 : start] in (": ", ' "') and (field := _SURNAME_FIRST.match(text, start)):
        return [field.span()]
    return [
        match.span()
        for match in _NAME.finditer(text, start, end)
        if len(match[0]) > 1
        and not _CAMEL_CASE.search(match[0])
        and not _ASSISTANT.fullmatch(match[0])
        and not (
            match[0].isascii()
            and " " not in match[0]
            and (
                _IN_IDENTIFIER.match(text, match.start())
                or _IDENTIFIER_GOES_ON.match(text, match.end())
            )
        )
    ]


def _needed(name: str) -> float:
    if name.istitle():
        return _SURE_FULL_NAME if " " in name else _SURE_CAPITALIZED
    if name.isupper() and " " not in name:
        return _SURE_ACRONYM
    return _SURE_LOWER_CASE if name.isascii() and name.islower() else _SURE


def _addresses(text: str, start: int, end: int) -> list[tuple[int, int]]:
    core = _CORE.search(text, start, end)
    if not core or len(core[0]) < 5 or not _NOT_HEXADECIMAL.search(core[0]):
        return []
    if " " not in core[0] and not _ADDRESS_MARK.search(core[0]):
        return []
    # The network sees a few words each way, so it can lose the thread before the postcode.
    start, end = core.span()
    rest = _UP_TO_POSTCODE.match(text, end) or _UNIT_AFTER.match(text, end)
    unit = _UNIT_BEFORE.search(text, max(0, start - 7), start)
    return [(unit.start() if unit else start, rest.end() if rest else end)]


def _is_code(text: str, block: int) -> bool:
    around = text[max(0, block - 1) * _CODE_CONTEXT : (block + 2) * _CODE_CONTEXT]
    return sum(map(around.count, _CODE_MARKS)) >= 3


def _stands_in_code(text: str, finding: Finding, chance: float) -> bool:
    """Code is full of capitalized words, so there only a clear, full name or address counts."""
    value = text[finding.start : finding.end]
    quoted = (
        text[finding.start - 1 : finding.start] in "\"'"
        and text[finding.end : finding.end + 1] in "\"'"
    )
    return (
        chance > _SURE_IN_CODE
        and not value.islower()
        and (" " in value or quoted or not value.isascii())
    )


def decide(text: str, guesses: list[Guess]) -> list[Finding]:
    sure: list[Finding] = []
    doubtful: list[Finding] = []
    is_code: dict[int, bool] = {}
    for (start, end, kind), chance in guesses:
        for span in (_names if kind == PERSON else _addresses)(text, start, end):
            finding = Finding(*span, kind)
            accepted = chance > (_needed(text[span[0] : span[1]]) if kind == PERSON else _SURE)
            if accepted and not _stands_in_code(text, finding, chance):
                if (block := start // _CODE_CONTEXT) not in is_code:
                    is_code[block] = _is_code(text, block)
                accepted = not is_code[block]
            if accepted:
                sure.append(finding)
            elif kind == PERSON:
                doubtful.append(finding)
    if sure and doubtful:
        # A short mention of somebody who is named elsewhere in the text.
        names = [text[start:end] for start, end, kind in sure if kind == PERSON]
        known = {*names, *(part for name in names for part in name.split())}
        sure += [finding for finding in doubtful if text[finding.start : finding.end] in known]
    return flatten(sure)
