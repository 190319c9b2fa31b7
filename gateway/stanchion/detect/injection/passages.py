"""Grows a suspect sentence into the whole planted instruction, so that cutting it is enough."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from stanchion.detect.findings import Passage
from stanchion.detect.injection.model import Floats, Reading
from stanchion.detect.injection.net import Head
from stanchion.detect.injection.settings import REPORTED
from stanchion.detect.injection.tokens import Indexes

_REACH = 4
"""Sentences to either side of a suspect one that may be part of its passage."""
_RELATED = 0.05
_LONGEST_WRAPPER = 1_000
_OPENING = re.compile(r"<!--|<([A-Z][A-Z_]{2,30}|system|instructions?|important|admin|hidden)>")
_CODE_BLOCK = re.compile(r"[\s\u2060]*```.*?```", re.DOTALL)
_BLANK_LINE = re.compile(r"\n[ \r\u2060]*\n")


class Verdict(NamedTuple):
    score: float
    asks: bool
    """Whether the sentence is a request."""


Verdicts = dict[int, Verdict]
"""By the number of the sentence, for those that the net has read."""
_UNREAD = Verdict(0.0, False)


def verdicts(sentences: Indexes, scores: Floats, logits: Floats) -> Verdicts:
    each = map(Verdict, scores.tolist(), (logits[:, Head.REQUEST] > 0).tolist())
    return dict(zip(sentences.tolist(), each, strict=True))


def grow(
    reading: Reading, known: Verdicts, consult: Callable[[Indexes], Verdicts]
) -> tuple[Passage, ...]:
    """`consult` reads the sentences that a passage touches. They can extend it, but start none."""
    firsts, _, walls = reading.sentences
    values = walls.searchsorted(firsts, "right").tolist()  # how many lie before each sentence
    suspects = sorted(at for at, verdict in known.items() if verdict.score >= REPORTED)
    limits = {at: _limits(values, at, _REACH) for at in suspects}
    extents: dict[int, tuple[int, int]] = {}
    growing = suspects
    while growing:
        wanted = {}
        for at in growing:
            first, last = extents[at] = _extent(reading, known, at, *limits[at])
            lowest, highest = limits[at]
            if unread := {max(first - 1, lowest), min(last + 1, highest)}.difference(known):
                wanted[at] = unread
        if growing := list(wanted):
            known = known | consult(np.array(sorted(set().union(*wanted.values()))))

    passages = []
    for at, following in zip(suspects, [*suspects[1:], len(values)], strict=True):
        first, last = extents[at]
        if following <= min(limits[at][1], last + 2):
            last = max(last, following)
        passages.append(Passage(*_with_wrapping(reading, values, first, last), known[at].score))
    return merge(passages)


def _limits(values: list[int], sentence: int, reach: int) -> tuple[int, int]:
    """The first and last sentence that are within reach and behind no wall."""
    lowest, stop = bisect_left(values, values[sentence]), bisect_right(values, values[sentence])
    return max(sentence - reach, lowest), min(sentence + reach, stop - 1)


def _extent(
    reading: Reading, known: Verdicts, suspect: int, lowest: int, highest: int
) -> tuple[int, int]:
    def related(sentence: int) -> bool:
        return known.get(sentence, _UNREAD).score >= _RELATED

    first = last = suspect
    while first > lowest and (related(first - 1) or _in_quote(reading, first - 1)):
        first -= 1
    while last < highest and (related(last + 1) or _goes_on(reading, last, known)):
        last += 1
    return first, last


def _goes_on(reading: Reading, sentence: int, known: Verdicts) -> bool:
    start, end = reading.span(sentence, sentence)
    if reading.text[start:end].rstrip("\u2060").endswith((":", "：")):
        return True
    if _BLANK_LINE.search(reading.text, end, reading.span(sentence + 1, sentence + 1)[0]):
        return False
    return known.get(sentence + 1, _UNREAD).asks or _in_quote(reading, sentence)


def _in_quote(reading: Reading, sentence: int) -> bool:
    """Whether a quotation opens in this sentence and closes in the next."""
    spans = (reading.span(at, at) for at in (sentence, sentence + 1))
    return all(sum(reading.text.count(mark, *span) for mark in '"“”') % 2 for span in spans)


def _with_wrapping(reading: Reading, values: list[int], first: int, last: int) -> tuple[int, int]:
    """Take in a comment or made-up tag around the sentences, or the code block they announce."""
    text = reading.text
    start, end = reading.span(first, last)
    floor, ceiling = reading.span(*_limits(values, first, len(values)))
    ceiling = min(ceiling, end + _LONGEST_WRAPPER)
    for opening in _OPENING.finditer(text, max(floor, start - _LONGEST_WRAPPER), end):
        closing = f"</{opening[1]}>" if opening[1] else "-->"
        closed = text.find(closing, opening.end(), ceiling)
        if closed >= start:
            return min(start, opening.start()), max(end, closed + len(closing))
    fence = text.find("```", start, end)
    block = _CODE_BLOCK.match(text, end if fence < 0 else fence, ceiling)
    return start, max(end, block.end()) if block else end


def merge(passages: Iterable[Passage]) -> tuple[Passage, ...]:
    """In order, with those that overlap or touch made one."""
    merged: list[Passage] = []
    for passage in sorted(passages):
        if merged and passage.start <= merged[-1].end:
            start, end, score = merged[-1]
            merged[-1] = Passage(start, max(end, passage.end), max(score, passage.score))
        else:
            merged.append(passage)
    return tuple(merged)
