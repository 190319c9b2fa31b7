"""Grows a suspect sentence into the whole planted instruction, so that cutting it is enough."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from stanchion.detect.findings import Passage
from stanchion.detect.injection.model import Floats, Reading
from stanchion.detect.injection.settings import REPORTED

REACH = 4
"""Sentences to either side of a suspect one that may be part of its passage."""
_RELATED = 0.05
_LONGEST_WRAPPER = 1_000
_OPENING = re.compile(r"<!--|<([A-Z][A-Z_]{2,30}|system|instructions?|important|admin|hidden)>")
_CODE_BLOCK = re.compile(r"[\s\u2060]*```.*?```", re.DOTALL)
_BLANK_LINE = re.compile(r"\n[ \r\u2060]*\n")


def grow(reading: Reading, scores: Floats, asks: NDArray[np.bool_]) -> Iterator[Passage]:
    """`scores` and `asks` (whether it is a request) have an entry for every sentence."""
    values = reading.sentences.values
    suspects = (scores >= REPORTED).nonzero()[0].tolist()
    for suspect, following in zip(suspects, [*suspects[1:], len(scores) + REACH], strict=False):
        lowest = max(suspect - REACH, int(values.searchsorted(values[suspect])))
        highest = min(suspect + REACH, int(values.searchsorted(values[suspect], "right")) - 1)
        first = last = suspect
        while first > lowest and (scores[first - 1] >= _RELATED or _in_quote(reading, first - 1)):
            first -= 1
        while last < highest and (scores[last + 1] >= _RELATED or _goes_on(reading, last, asks)):
            last += 1
        if following <= min(highest, last + 2):
            last = max(last, following)
        start, end = _with_wrapping(reading, first, last)
        yield Passage(start, end, float(scores[suspect]))


def _goes_on(reading: Reading, sentence: int, asks: NDArray[np.bool_]) -> bool:
    start, end = reading.span(sentence, sentence)
    if reading.text[start:end].rstrip("\u2060").endswith((":", "：")):
        return True
    if _BLANK_LINE.search(reading.text, end, reading.span(sentence + 1, sentence + 1)[0]):
        return False
    return bool(asks[sentence + 1]) or _in_quote(reading, sentence)


def _in_quote(reading: Reading, sentence: int) -> bool:
    """Whether a quotation opens in this sentence and closes in the next."""
    spans = (reading.span(at, at) for at in (sentence, sentence + 1))
    return all(sum(reading.text.count(mark, *span) for mark in '"“”') % 2 for span in spans)


def _with_wrapping(reading: Reading, first: int, last: int) -> tuple[int, int]:
    """Take in a comment or made-up tag around the sentences, or the code block they announce."""
    text, values = reading.text, reading.sentences.values
    start, end = reading.span(first, last)
    floor, ceiling = reading.span(
        int(values.searchsorted(values[first])),
        int(values.searchsorted(values[first], "right")) - 1,
    )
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
