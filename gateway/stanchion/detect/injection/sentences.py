"""Divides a text into the units that are judged: sentences, lines, cells and string values."""

import re
from typing import NamedTuple

import numpy as np

from stanchion.detect.injection.tokens import LONGEST_TEXT, Indexes, Tokens

LONGEST = 64
"""Tokens. A longer sentence is judged in windows that overlap by half."""
_STEP = LONGEST // 2
_WINDOWS = np.append(0, np.maximum(np.arange(LONGEST_TEXT) // _STEP, 1))
"""For each number of tokens, how many windows cover them."""
_SCRAP = 14
"""Characters. Pieces this short are rejoined, or one word a line would go unread."""
_CHINESE = "\u3000"  # and above: there a few characters make a whole sentence

# What must follow each of these characters for a piece to end. `()` marks a wall, which is syntax
# between two values: it belongs to no sentence, and no passage crosses it.
_BREAKS = {
    # A line that was not merely wrapped.
    "\n": r"""(?: (?<![a-z,\\]\n)(?<![a-z,\\][ \r]\n)(?<![a-z,]\ \u2060\n)
                | (?!\u2060*+[ >\\]{0,40}+(?:[a-z]++(?![:_])|I\ ))
                  (?<!\ (?:to|of|in|my|at|or)\n)(?<!\ (?:the|and|for)\n)(?<!\ (?:with|your|from)\n)
              )\s*+""",
    ",": r"""\s{0,40}+["”'](?=\u2060*+\w{1,40}+["”']\u2060*+:)()""",
    ".!?": r"""(?=[\s"”')*\u2060A-Z])(?<!\b[A-Z]\.)(?<!\b[DM]r\.|\bvs\.)(?<!e\.g\.|i\.e\.|\bMrs\.)
               (?: ["”')*]{0,2}+\u2060*+(?=\s) | (?<=[a-z]{2}.)(?=[A-Z][a-z]++\ ) )""",
    "\"”'": r"""\u2060*+(?: \s{0,40}+(?: [:,]\s{0,40}+(?:[{\[]\s{0,40}+)*+["”'] | [}\]] )
                          | :\ ?(?=[\d{\[]|true|false|null|True|False|None) | /?> )()""",
    "{[": r"""\s{0,40}+["”']()""",
    "=": r"""["”]()""",
    "|": r"(?<=[ \n]\|)(?=\s)()",
    "<": r"""(?: /?(?:p|div|li|ul|ol|t[dhr]|h[1-6]|title|body|script|style|section)\b>?()
               | !-- | br\ ?/?> )""",
    ">": r"(?<=-->)",
    "。！？": r"[”」]?",
}


def _compiled(breaks: dict[str, str]) -> re.Pattern[str]:
    """Each branch opens with one plain character, so `re` skips to those and tries no other."""
    branches = (re.escape(first) + rest for firsts, rest in breaks.items() for first in firsts)
    return re.compile("|".join(branches), re.VERBOSE)


_TEXT_BREAK = _compiled(_BREAKS)
_JSON_BREAK = _compiled({'"': r'(?:[\s:,{}\[\]]{1,80}+")?()'} | _BREAKS)
_JSON_START = re.compile(r'\s*(?:\{\s*"|\[\s*["{\[\d])')


class Sentences(NamedTuple):
    firsts: Indexes
    """For each sentence, its first token."""
    stops: Indexes
    """For each sentence, the token after its last."""
    walls: Indexes
    """For each wall, its first token."""


def is_json(text: str) -> bool:
    return _JSON_START.match(text) is not None


def split(text: str, tokens: Tokens, *, json: bool) -> Sentences:
    edges, wall_places = [0], []  # each piece or wall runs from one edge to the next
    after_scrap = False
    for found in (_JSON_BREAK if json else _TEXT_BREAK).finditer(text):
        if found.lastindex:
            wall_places.append(len(edges))
            edges += found.span()
            after_scrap = False
        else:
            start, end = edges[-1], found.end()
            scrap = end - start <= _SCRAP and text[start] < _CHINESE
            if scrap and after_scrap:
                edges[-1] = end
            else:
                edges.append(end)
            after_scrap = scrap
    edges.append(len(text))

    bounds = tokens.starts.searchsorted(np.fromiter(edges, np.intp))
    walls = np.fromiter(wall_places, np.intp)
    lengths = bounds[1:] - bounds[:-1]
    lengths[walls] = 0
    counts = _WINDOWS.take(lengths)
    firsts, stops = bounds[:-1].repeat(counts), bounds[1:].repeat(counts)
    if lengths[lengths.argmax()] > LONGEST:
        # A piece's windows all have the same first token so far, which tells their order.
        firsts += _STEP * (np.arange(len(firsts)) - firsts.searchsorted(firsts))
        stops = np.minimum(stops, firsts + LONGEST)
    return Sentences(firsts, stops, bounds[walls])
