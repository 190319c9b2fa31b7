"""The built-in detector: unveil, divide, gate, sift, judge, and grow the passages."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

import numpy as np

from stanchion.detect.findings import Channel, InjectionReport, Passage
from stanchion.detect.injection import unveil
from stanchion.detect.injection.cues import may_be_attack
from stanchion.detect.injection.model import MODEL_FOLDER, Model, Reading, read
from stanchion.detect.injection.net import NET_FILE, SIEVE_FILE, Net
from stanchion.detect.injection.passages import Verdicts, grow, merge, verdicts
from stanchion.detect.injection.scoring import SHORT_TEXT, score, sift
from stanchion.detect.injection.sentences import is_json
from stanchion.detect.injection.settings import REPORTED
from stanchion.detect.injection.tokens import DIGIT, Indexes

CLEAN = InjectionReport(0.0, ())

# A long text is read a block at a time, which bounds memory and lets other threads run. Each
# block is read with a margin, so that the sentences at its edges are whole.
_BLOCK = 32_000
_MARGIN = 1_500
_LAYERS_OF_ENCODING = 3
_SHORTEST_ENCODED = 16
_FEW = 8  # sentences; so few are read too quickly for dropping wordless ones to pay


def combine(reports: list[InjectionReport]) -> InjectionReport:
    if len(reports) == 1:
        return reports[0]
    passages = merge(passage for report in reports for passage in report.passages)
    return InjectionReport(max((report.score for report in reports), default=0.0), passages)


class BuiltinDetector:
    def __init__(self, folder: Path = MODEL_FOLDER) -> None:
        self._model = Model(folder)
        self._sieve, self._net = Net(folder / SIEVE_FILE), Net(folder / NET_FILE)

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
            if start:
                moved = (Passage(p.start + start, p.end + start, p.score) for p in report.passages)
                report = InjectionReport(report.score, tuple(moved))
            reports.append(report)
        return combine(reports)

    def _judge(self, reading: Reading, channel: Channel, block: range) -> InjectionReport:
        """Judge the sentences that start inside `block`."""
        model = self._model
        gated = model.gate(reading, user=channel == "user")
        chosen = (gated > 0).nonzero()[0]
        if block.start or len(reading.text) > block.stop:
            starts = reading.tokens.starts[reading.sentences.firsts[chosen]]
            chosen = chosen[(starts >= block.start) & (starts < block.stop)]
        if len(chosen) > _FEW:
            chosen = reading.with_words(chosen)
        if channel == "tool_result" and len(chosen) and len(reading.rows) > SHORT_TEXT:
            guesses = self._sieve.judge(reading, chosen)
            doubted = sift(model, reading, chosen, guesses, gated[chosen])
        else:
            doubted = list(range(len(chosen)))
        if not doubted:
            return CLEAN

        first = chosen[doubted]
        logits = self._net.judge(reading, first)
        found = score(model, reading, first, logits, channel)
        if len(first) < len(chosen) and max(found.tolist()) >= REPORTED:
            # Requests among the rest make a stray task less odd, so they can lower a score.
            rest = np.delete(chosen, doubted)
            chosen = np.concatenate([first, rest])
            logits = np.concatenate([logits, self._net.judge(reading, rest)])
            found = score(model, reading, chosen, logits, channel)
        highest = max(found.tolist())
        if highest < REPORTED:
            return InjectionReport(highest, ())

        def consult(unread: Indexes) -> Verdicts:
            logits = self._net.judge(reading, unread)
            return verdicts(unread, score(model, reading, unread, logits, channel), logits)

        return InjectionReport(highest, grow(reading, verdicts(chosen, found, logits), consult))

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
    if 1 in (lengths >= _SHORTEST_ENCODED).tobytes():
        yield from unveil.encoded(text)
    in_words = lengths.compress(tokens.kinds < DIGIT) == 1
    if b"\1" * 12 in in_words.tobytes():
        yield from unveil.spaced_out(text)
