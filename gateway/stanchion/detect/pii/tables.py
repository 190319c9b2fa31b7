"""Columns of CSV and Markdown tables, whose heading is too far away to be a cell's context."""

import re
from collections.abc import Iterator

import hyperscan

from stanchion.detect.findings import Finding
from stanchion.detect.pii import labels
from stanchion.detect.pii.scanner import Expressions, alternatives, between_lines
from stanchion.detect.pii.types import PERSON, SECRET, STREET_ADDRESS

Cell = tuple[int, int]

_DELIMITERS = "|\t;,"
_CELLS = {
    mark: re.compile(rf' *+(?:"((?:[^"\n]|"")*+)"[ \r]*+|([^{mark}\n]*+))(?:[{mark}]|$)')
    for mark in _DELIMITERS
}
# A table starts on a line of its own, or as a JSON string.
_HEADING_LINE = re.compile(
    r"\n(?=[^\n|\t;,]{0,40}+[|\t;,])([^\n!?{}=:]{3,1000}+)(?=\n[^\n|\t;,]{0,200}+[|\t;,])"
)
_HEADING_IN_JSON = re.compile(_HEADING_LINE.pattern.replace(r"\n", r'(?:\n|: ?")', 1))
_ROW = re.compile(r'\n((?:[^"\n]|(?<![^\n\t ,;|"])"[^"\n]*+")*+)')
_SPACE = "[ _-]?"
_HEADINGS = {
    PERSON: re.compile(
        rf"(?:first|last|middle|given|family|full|maiden|customer|patient|employee|student|contact){_SPACE}name"
        r"|surname|employee|patient|guest|account holder|.{0,4}姓名|联系人|收件人|收货人"
    ),
    STREET_ADDRESS: re.compile(
        rf"(?:(?:home|street|mailing|shipping|billing|postal){_SPACE})?address(?:{_SPACE}line)?{_SPACE}\d?|street"
        r"|(?:家庭|收货|通讯|联系)?(?:地址|住址)"
    ),
    SECRET: re.compile(rf"passw(?:or)?d|api{_SPACE}key|secret(?:{_SPACE}access{_SPACE}key)?|密码"),
}
_ANY_HEADING = re.compile("|".join(f"(?P<{k}>{p.pattern})" for k, p in _HEADINGS.items()))
_HEADING_WORDS = "|".join(pattern.pattern for pattern in _HEADINGS.values())
_NAME = re.compile(
    r"(?!none|null|n/a|unknown|(?:yes|no|true|false)$)[^\W\d_]+(?:[ ,.'·-]{1,2}[^\W\d_]+){0,5}\.?",
    re.IGNORECASE,
)
_FORMS = {
    PERSON: _NAME,
    STREET_ADDRESS: re.compile(r"(?=.*\d)(?=.*[^\W\d])(?=.*[^!-~]).{6,200}"),
    SECRET: re.compile(r"(?=.*\w)(?![Nn]one|null)[!-~]{6,200}"),
}
_BETWEEN_DIGITS = "A-Zx ()./-"
_NUMBER = re.compile(rf"[+(]?[0-9{_BETWEEN_DIGITS}]{{6,40}}")
_PADDING = r'["*\x00-\x20\x80-\xff]*'
_TELLING = [
    *(rf"(?i){h}{_PADDING}[{_DELIMITERS}\n]" for h in alternatives(_HEADING_WORDS)),
    # The last cell of a table in JSON ends at the string's closing quote.
    rf'(?:\d[{_BETWEEN_DIGITS}]*){{{labels.FEWEST_DIGITS}}}{_PADDING}[{_DELIMITERS}\n"]',
]
_TELLING_CELLS = Expressions([(0, cell) for cell in _TELLING], hyperscan.HS_FLAG_SINGLEMATCH)
_SHARE_OF_NAMES = 0.5
_WIDEST_HEADING = 40


def _cells(text: str, start: int, end: int, mark: str) -> list[Cell]:
    cells = []
    for match in _CELLS[mark].finditer(text, start, end):
        first, last = match.span(match.lastindex or 0)
        cells.append((first, first + len(text[first:last].rstrip())))
        if match.end() == end and not match[0].endswith(mark):
            break
    return cells


def _is_prose(line: str, below: str, mark: str) -> bool:
    """A quick way to rule out most wrapped sentences with commas. `line` has no quotes."""
    cells = line.split(mark)
    if '"' not in below and below.count(mark) != len(cells) - 1:
        return True
    return max(map(len, map(str.strip, cells))) > _WIDEST_HEADING


def _tables(text: str) -> Iterator[list[list[Cell]]]:
    text, at = f"\n{text}\n", 0
    # A pattern with one first character is several times quicker to search for.
    in_json = '"' in text and (':"' in text or ': "' in text)
    headings = _HEADING_IN_JSON if in_json else _HEADING_LINE
    while heading := headings.search(text, at):
        line, at = heading[1], heading.end()
        mark = next(filter(line.__contains__, _DELIMITERS), ",")
        if '"' not in line and _is_prose(line, text[at + 1 : text.find("\n", at + 1)], mark):
            continue
        rows = [_cells(text, *heading.span(1), mark)]
        if len(rows[0]) < 2 or any(end - start > _WIDEST_HEADING for start, end in rows[0]):
            continue
        while following := _ROW.match(text, at):
            row = _cells(text, *following.span(1), mark)
            if len(row) != len(rows[0]):
                break
            rows.append(row)
            at = following.end()
        if len(rows) > 1:
            yield [[(start - 1, end - 1) for start, end in row] for row in rows]


def _may_start_cell(text: str, start: int) -> bool:
    return text[max(0, start - 4) : start].rstrip(' "')[-1:] in f"{_DELIMITERS}\n"


def columns(text: str, names: list[Finding]) -> list[Finding]:
    """The cells under a telling heading, and the rest of a column that is mostly `names`."""
    found: list[Finding] = []
    name_starts = {at for at, _, kind in names if kind == PERSON and _may_start_cell(text, at)}
    # Looking for tables is slow, and a column needs names, a known heading or a long number.
    if len(name_starts) < 2 and not _TELLING_CELLS.hits(between_lines(text)):
        return found
    for table in _tables(text):
        for (start, end), *cells in zip(*table, strict=True):
            heading = text[start:end].strip("*")
            known = _ANY_HEADING.fullmatch(heading.lower())
            kind = known.lastgroup if known else None
            named = sum(s in name_starts for s, _ in cells) > max(1, _SHARE_OF_NAMES * len(cells))
            if not kind and (named or any(_is_number(text[s:e]) for s, e in cells)):
                kind = labels.kind_of(heading) or (PERSON if named else None)
            if kind:
                found += [Finding(s, e, kind) for s, e in cells if _fits(kind, text[s:e])]
    return found


def _fits(kind: str, value: str) -> bool:
    if kind in _FORMS:
        return _FORMS[kind].fullmatch(value) is not None
    return _is_number(value) and labels.fits(kind, value)


def _is_number(value: str) -> bool:
    return _NUMBER.fullmatch(value) is not None
