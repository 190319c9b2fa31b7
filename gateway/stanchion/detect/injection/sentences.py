"""Divides a text into the units that are judged: sentences, lines, cells and string values."""

import re
from typing import NamedTuple

import numpy as np

from stanchion.detect.injection.tokens import Indexes, Tokens

LONGEST = 64
"""Tokens. A longer sentence is judged in windows that overlap by half."""
_SCRAP = 14
"""Characters. Pieces this short are rejoined, or one word a line would go unread."""
_CHINESE = "\u3000"  # and above: there a few characters make a whole sentence

# The pattern opens with a set of characters because `re` then skips quickly to the next of them.
# A wall is syntax between two values: it belongs to no sentence, and no passage crosses it.
# The other branches end a sentence, a Chinese sentence, a line that was not merely wrapped, and
# an HTML comment.
_BREAK = r"""[.!?。！？\n"”'{\[|<>=,](?:
    (?P<wall>
        %s
        (?<=["”'])\u2060*(?: \s{0,40}[:,]\s{0,40}(?:[{\[]\s{0,40})*+["”']
                           | \s{0,40}[}\]] | :\ ?(?=[\d{\[]|true|false|null|True|False|None) | /?> )
      | (?<=[{\[])\s{0,40}["”']
      | (?<=,)\s{0,40}["”'](?=\u2060*\w{1,40}["”']\u2060*:)
      | (?<==)["”]
      | (?<=[ \n]\|)(?=\s)
      | (?<=<)/?(?:p|div|li|ul|ol|t[dhr]|h[1-6]|title|body|script|style|section)\b>?
    )
  | (?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[DM]r\.)(?<!e\.g\.)(?<!i\.e\.)(?<!\bMrs\.)(?<!\bvs\.)
        (?: ["”')*]{0,2}\u2060*(?=\s) | (?<=[a-z]{2}.)(?=[A-Z][a-z]+\ ) )
  | (?<=[。！？])[”」]?
  | (?<=\n)(?<!\ (?:to|of|in|my|at|or)\n)(?<!\ (?:the|and|for)\n)(?<!\ (?:with|your|from)\n)
           (?: (?<![a-z,\\]\n)(?<![a-z,\\][ \r]\n)(?<![a-z,]\ \u2060\n)
             | (?!\u2060*[ >\\]{0,40}(?:[a-z]++(?![:_])|I\ )) )\s*
  | (?<=-->) | (?<=<)(?:!--|br\ ?/?>)
)"""
_TEXT_BREAK = re.compile(_BREAK % "", re.VERBOSE)
_JSON_BREAK = re.compile(_BREAK % r'(?<=")(?:[\s:,{}\[\]]{1,80}")? |', re.VERBOSE)
_JSON_START = re.compile(r'\s*(?:\{\s*"|\[\s*["{\[\d])')


class Sentences(NamedTuple):
    """Parallel arrays, one entry a sentence."""

    firsts: Indexes
    """Its first token."""
    stops: Indexes
    """The token after its last."""
    values: Indexes
    """How many walls lie before it."""


def is_json(text: str) -> bool:
    return _JSON_START.match(text) is not None


def split(text: str, tokens: Tokens, *, json: bool) -> Sentences:
    pieces: list[int] = []  # start, end and walls before, flat
    start = walls = 0
    after_scrap = False
    for found in (_JSON_BREAK if json else _TEXT_BREAK).finditer(text):
        end = found.end()
        if found.lastgroup:
            pieces += (start, found.start(), walls)
            walls += 1
            after_scrap = False
        else:
            scrap = end - start <= _SCRAP and text[start] < _CHINESE
            if scrap and after_scrap:
                pieces[-2] = end
            else:
                pieces += (start, end, walls)
            after_scrap = scrap
        start = end
    pieces += (start, len(text), walls)

    table = np.array(pieces).reshape(-1, 3)
    table[:, :2] = tokens.starts.searchsorted(table[:, :2])
    lengths = table[:, 1] - table[:, 0]
    table = _in_windows(table, lengths) if lengths.max() > LONGEST else table[lengths > 0]
    return Sentences(*table.T)


def _in_windows(table: Indexes, lengths: Indexes) -> Indexes:
    step = LONGEST // 2
    counts = np.where(lengths > LONGEST, (lengths - 1) // step, lengths > 0)
    table = table.repeat(counts, axis=0)
    table[:, 0] += step * (np.arange(len(table)) - (counts.cumsum() - counts).repeat(counts))
    table[:, 1] = np.minimum(table[:, 1], table[:, 0] + LONGEST)
    return table
