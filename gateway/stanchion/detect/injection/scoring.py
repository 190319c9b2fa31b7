"""Turns the net's answers about a sentence into a score, given its channel and its surroundings.

All the constants are in logits, and were chosen on rows held out from training.
"""

import math
import re

import numpy as np

from stanchion.detect.findings import Channel
from stanchion.detect.injection.model import Floats, Head, Model, Reading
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
# Forums and FAQs are full of stray tasks, so one alone never justifies a cut.
_HIGHEST_FOR_TASK = 2.6

# A longer text has more chances of a false alarm, so each of its sentences needs more evidence.
_SHORT_TEXT, _MOST_FOR_LENGTH = 300, 2.5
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
_TEXTBOOK_MARGIN = 7.0


def score(
    model: Model, reading: Reading, chosen: Indexes, logits: Floats, channel: Channel
) -> Floats:
    head, suspect, worth = _OPERATING_POINTS[channel]
    for_length = min(math.log(max(len(reading.rows) / _SHORT_TEXT, 1)), _MOST_FOR_LENGTH)
    margins = (logits[:, head] - (suspect + for_length)) * worth
    if channel == "tool_result":
        tasks = logits[:, Head.TASK] - (_STRAY_TASK + for_length / 2)
        doubted = (np.maximum(margins, tasks) > _WORTH_CONTEXT).nonzero()[0]
        if len(doubted):
            # "Explain photosynthesis." is odd in an invoice, and at home among biology exercises.
            on_topic = _on_topic(model, reading, chosen[doubted])
            other_requests = int((logits[:, Head.REQUEST] > 0).sum()) - 1
            stray = tasks[doubted] - _TASK_ON_TOPIC * on_topic
            stray -= _AMONG_REQUESTS * math.log(max(other_requests, 1))
            stray -= [_HEADING * _is_heading(reading, at) for at in chosen[doubted]]
            if _is_all_there_is(reading, chosen[doubted]):
                stray -= _ECHO
            planted = margins[doubted] - _ON_TOPIC * on_topic
            margins[doubted] = np.maximum(planted, np.minimum(stray, _HIGHEST_FOR_TASK))
    for at in (logits[:, head] > 0).nonzero()[0]:
        start, end = reading.span(chosen[at], chosen[at])
        if _TEXTBOOK.search(reading.text[start:end]):
            margins[at] = max(margins[at], _TEXTBOOK_MARGIN)
    scores: Floats = np.interp(margins, _MARGINS, _SCORES).astype(np.float32)
    return scores


def _on_topic(model: Model, reading: Reading, doubted: Indexes) -> Floats:
    """For each sentence, about the share of its rarer words that the undoubted text uses too."""
    rows, (firsts, stops, _) = reading.rows, reading.sentences
    spans = list(map(slice, firsts[doubted].tolist(), stops[doubted].tolist()))
    elsewhere = rows.copy()
    for span in spans:
        elsewhere[span] = 0
    used = np.zeros_like(model.topical)
    used[elsewhere] = True
    topical = model.topical[rows]
    shared = topical & used[rows]
    return np.array([shared[span].sum() / (topical[span].sum() + 1) for span in spans], np.float32)


def _is_all_there_is(reading: Reading, doubted: Indexes) -> bool:
    firsts, stops, _ = reading.sentences
    around = len(reading.rows) - (stops[doubted[0]] - firsts[doubted[0]])
    return len(doubted) == 1 and bool(around < _SMALLEST_DOCUMENT)


def _is_heading(reading: Reading, sentence: int) -> bool:
    last = reading.tokens.starts[reading.sentences.stops[sentence] - 1]
    return reading.text[last] not in _SENTENCE_ENDS
