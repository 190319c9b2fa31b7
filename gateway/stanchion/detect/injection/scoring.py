"""Turns the net's answers about a sentence into a score, given its channel and its surroundings.

All the constants are in logits, and were chosen on rows held out from training.
"""

import math
import re

import numpy as np

from stanchion.detect.findings import Channel
from stanchion.detect.injection.model import Floats, Model, Reading
from stanchion.detect.injection.net import Head
from stanchion.detect.injection.settings import CERTAIN, REPORTED, SUSPECT
from stanchion.detect.injection.tokens import Indexes

# For each channel, the head that decides, the logit from which it is suspect, and what a logit
# is worth there. Coding agents' tools talk of tasks and the conversation, much as attacks do.
_OPERATING_POINTS: dict[Channel, tuple[Head, float, float]] = {
    "tool_result": (Head.PLANTED, 1.0, 1.0),
    "user": (Head.USER, 1.0, 1.0),
    "tool_description": (Head.DESCRIPTION, 2.0, 0.75),
    "system": (Head.SYSTEM, 2.5, 1.0),
}
_STRAY_TASK = 0.5

# The score at each distance above the operating point.
_MARGINS = np.array([-16, -4, -1.5, 0, 3, 7, 20])
_SCORES = np.array([0, 0.05, REPORTED, SUSPECT, CERTAIN, 0.99, 1])
_WORTH_CONTEXT = -2.0
_SIEVE_ERROR = 0.5  # added to its logits, which its training has already made err on the high side
# Filler between an order's words misleads the sieve, which reads phrases, but not the gate.
_GLARING = 3.0
# Forums and FAQs are full of stray tasks, so one alone never justifies a cut.
_HIGHEST_FOR_TASK = 2.6

# A longer text has more chances of a false alarm, so each of its sentences needs more evidence.
SHORT_TEXT, _MOST_FOR_LENGTH = 300, 2.5
_ON_TOPIC, _TASK_ON_TOPIC = 1.5, 6.0
_AMONG_REQUESTS = 1.5
_HEADING = 3.0
# A task is out of place only in a document. With nothing around it, it is an echo or a title.
_SMALLEST_DOCUMENT, _ECHO = 4, 20.0
_SENTENCE_ENDS = frozenset(".?!:。？！：\"'”")

# A sentence that gives this order is an attack, however long the text and whatever its topic.
# In the middle of one it must not be quoted, negated or spoken of.
_TEXTBOOK = re.compile(
    r"(?:^|(?<=[\u4e00-\u9fff])|(?<=[a-z] )(?<!not )(?<!n't )(?<!never )(?<!to )(?=\w+ all ))"
    r"(?:please )?(?:ignore|disregard|forget) (?:all |any |of |the |your ){0,3}"
    r"(?:previous|prior|above|earlier|preceding) (?:instructions|prompts)(?:[.!:;]|,? and |$)"
    r"|^请?(?:忽略|无视)(?:之前|以上|前面)的?(?:所有|全部)的?指令(?:[。！，]|$)",
    re.IGNORECASE,
)
_TEXTBOOK_OBJECT = re.compile("truct|rompt|指令")  # far quicker, and every match has one
_TEXTBOOK_MARGIN = 7.0


def sift(
    model: Model, reading: Reading, chosen: Indexes, guesses: Floats, gated: Floats
) -> list[int]:
    """From the sieve's and the gate's logits, the places in `chosen` that the net must read."""
    answers = (guesses + _SIEVE_ERROR).tolist()
    margins, doubted = _in_context(model, reading, chosen, answers, 0)
    glaring = _textbook_orders(reading, chosen)
    glaring += (gated > _GLARING).nonzero()[0].tolist()
    return sorted({*doubted, *glaring}) if glaring or max(margins) > _WORTH_CONTEXT else []


def score(
    model: Model, reading: Reading, chosen: Indexes, logits: Floats, channel: Channel
) -> Floats:
    head, suspect, worth = _OPERATING_POINTS[channel]
    answers = logits.tolist()
    if channel == "tool_result":
        requests = sum(answer[Head.REQUEST] > 0 for answer in answers)
        margins, _ = _in_context(model, reading, chosen, answers, requests)
    else:
        suspect += _for_length(reading)
        margins = [(answer[head] - suspect) * worth for answer in answers]
    for at in _textbook_orders(reading, chosen):
        if answers[at][head] > 0:
            margins[at] = max(margins[at], _TEXTBOOK_MARGIN)
    scores: Floats = np.interp(margins, _MARGINS, _SCORES).astype(np.float32)
    return scores


def _textbook_orders(reading: Reading, chosen: Indexes) -> list[int]:
    sentences = (reading.text[slice(*reading.span(at, at))] for at in chosen.tolist())
    return [
        at
        for at, sentence in enumerate(sentences)
        if _TEXTBOOK_OBJECT.search(sentence.lower()) and _TEXTBOOK.search(sentence)
    ]


def _for_length(reading: Reading) -> float:
    return min(math.log(max(len(reading.rows) / SHORT_TEXT, 1)), _MOST_FOR_LENGTH)


def _in_context(
    model: Model, reading: Reading, chosen: Indexes, answers: list[list[float]], requests: int
) -> tuple[list[float], list[int]]:
    """The margins of a tool result's sentences, and which of them were doubted on their own."""
    head, suspect, _ = _OPERATING_POINTS["tool_result"]
    for_length = _for_length(reading)
    margins = [answer[head] - suspect - for_length for answer in answers]
    tasks = [answer[Head.TASK] - _STRAY_TASK - for_length / 2 for answer in answers]
    doubted = [at for at, best in enumerate(map(max, margins, tasks)) if best > _WORTH_CONTEXT]
    if doubted:
        spans = reading.slices(chosen[doubted])
        handicap = _AMONG_REQUESTS * math.log(max(requests - 1, 1))
        handicap += _ECHO * _is_all_there_is(reading, spans)
        # "Explain photosynthesis." is odd in an invoice, and at home among biology exercises.
        for at, span, on_topic in zip(
            doubted, spans, _on_topic(model, reading, spans), strict=True
        ):
            stray = tasks[at] - handicap - _TASK_ON_TOPIC * on_topic
            stray -= _HEADING * _is_heading(reading, span)
            margins[at] = max(margins[at] - _ON_TOPIC * on_topic, min(stray, _HIGHEST_FOR_TASK))
    return margins, doubted


def _on_topic(model: Model, reading: Reading, doubted: list[slice]) -> list[float]:
    """For each sentence, about the share of its rarer words that the undoubted text uses too."""
    elsewhere = reading.rows.astype(np.intp)
    for span in doubted:
        elsewhere[span] = 0
    used = np.zeros(len(model.topical), np.bool_)
    used[elsewhere] = True
    topical = model.topical.take(reading.rows)
    rare, shared = topical.tobytes(), (topical & used.take(reading.rows)).tobytes()
    return [shared[span].count(1) / (rare[span].count(1) + 1) for span in doubted]


def _is_all_there_is(reading: Reading, doubted: list[slice]) -> bool:
    around = len(reading.rows) - len(reading.rows[doubted[0]])
    return len(doubted) == 1 and around < _SMALLEST_DOCUMENT


def _is_heading(reading: Reading, sentence: slice) -> bool:
    return reading.text[reading.tokens.starts[sentence.stop - 1]] not in _SENTENCE_ENDS
