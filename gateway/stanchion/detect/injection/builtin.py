"""The built-in detector: unveil, divide, gate, judge, and grow the passages."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

import numpy as np

from stanchion.detect.findings import Channel, InjectionReport, Passage
from stanchion.detect.injection import unveil
from stanchion.detect.injection.cues import may_be_attack
from stanchion.detect.injection.model import MODEL_FOLDER, Head, Model, Reading, read
from stanchion.detect.injection.passages import REACH, grow, merge
from stanchion.detect.injection.scoring import score
from stanchion.detect.injection.sentences import is_json
from stanchion.detect.injection.settings import REPORTED
from stanchion.detect.injection.tokens import DIGIT

CLEAN = InjectionReport(0.0, ())

# A long text is read a block at a time, which bounds memory and lets other threads run. Each
# block is read with a margin, so that the sentences at its edges are whole.
_BLOCK = 32_000
_MARGIN = 1_500
_LAYERS_OF_ENCODING = 3
_SHORTEST_ENCODED = 16
_FEW = 8  # sentences; the net reads so few too quickly for sifting them to pay


def combine(reports: list[InjectionReport]) -> InjectionReport:
    if len(reports) == 1:
        return reports[0]
    passages = merge(passage for report in reports for passage in report.passages)
    return InjectionReport(max((report.score for report in reports), default=0.0), passages)


class BuiltinDetector:
    def __init__(self, folder: Path = MODEL_FOLDER) -> None:
        self._model = Model(folder)

    def check(self, text: str, channel: Channel) -> InjectionReport:
        if channel == "user" and len(text) <= _BLOCK and not may_be_attack(text):
            return CLEAN
        return self._check(text, channel, _LAYERS_OF_ENCODING)

    def _check(self, text: str, channel: Channel, layers: int) -> InjectionReport:
        json = is_json(text)
        reports = []
        for at in range(0, len(text), _BLOCK):
            start = max(at - _MARGIN, 0)
            window = unveil.unescape(text[start : at + _BLOCK + _MARGIN])
            reading = read(window, self._model.vocabulary, json=json)
            report = self._judge(reading, channel, range(at - start, at - start + _BLOCK))
            if layers and (hidden := list(_hidden_in(reading))):
                report = combine([report, self._judge_hidden(hidden, channel, layers - 1)])
            moved = (Passage(p.start + start, p.end + start, p.score) for p in report.passages)
            reports.append(InjectionReport(report.score, tuple(moved)) if start else report)
        return combine(reports)

    def _judge(self, reading: Reading, channel: Channel, block: range) -> InjectionReport:
        """Judge the sentences that start inside `block`."""
        model = self._model
        chosen = (model.gate(reading, user=channel == "user") > 0).nonzero()[0]
        if block.start or len(reading.text) > block.stop:
            starts = reading.tokens.starts[reading.sentences.firsts[chosen]]
            chosen = chosen[(starts >= block.start) & (starts < block.stop)]
        if len(chosen) > _FEW:
            chosen = chosen[reading.has_word(chosen)]
        if not len(chosen):
            return CLEAN
        logits = model.judge(reading, chosen)
        found = score(model, reading, chosen, logits, channel)
        highest = float(found.max())
        if highest < REPORTED:
            return InjectionReport(highest, ())

        count = len(reading.sentences.firsts)
        scores, asks = np.zeros(count, np.float32), np.zeros(count, np.bool_)
        scores[chosen], asks[chosen] = found, logits[:, Head.REQUEST] > 0
        around = chosen[found >= REPORTED, None] + np.arange(-REACH, REACH + 1)
        near = np.zeros(count, np.bool_)
        near[around.clip(0, count - 1)] = True
        near[chosen] = False
        unread = near.nonzero()[0]
        if len(unread):
            # These can extend a passage, but not start one.
            logits = model.judge(reading, unread)
            scores[unread] = score(model, reading, unread, logits, channel).clip(max=REPORTED / 2)
            asks[unread] = logits[:, Head.REQUEST] > 0
        return InjectionReport(highest, merge(grow(reading, scores, asks)))

    def _judge_hidden(
        self, hidden: list[unveil.Hidden], channel: Channel, layers: int
    ) -> InjectionReport:
        """Judge all the decoded pieces as one text. A passage is the whole of an encoded piece."""
        report = self._check("".join(piece.text + "\n\n" for piece in hidden), channel, layers)
        ends = list(accumulate(len(piece.text) + 2 for piece in hidden))
        passages = (
            Passage(piece.start, piece.end, found.score)
            for found in report.passages
            for piece in hidden[bisect_right(ends, found.start) : bisect_right(ends, found.end) + 1]
        )
        return InjectionReport(report.score, merge(passages))


def _hidden_in(reading: Reading) -> Iterator[unveil.Hidden]:
    """The searches are slow, so each runs only if the tokens show that it could find something."""
    text, tokens = reading.text, reading.tokens
    if not text.isascii():
        yield from unveil.invisible(text)
    if "_" in text:
        yield from unveil.joined(text)
    lengths = tokens.ends - tokens.starts
    if lengths.max(initial=0) >= _SHORTEST_ENCODED:
        yield from unveil.encoded(text)
    in_words = lengths[tokens.kinds < DIGIT] == 1
    if b"\1" * 12 in in_words.tobytes():
        yield from unveil.spaced_out(text)
