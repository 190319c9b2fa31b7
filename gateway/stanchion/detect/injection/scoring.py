"""Turns the net's answers about a sentence into a score for the channel that it came through."""

import numpy as np

from stanchion.detect.findings import Channel
from stanchion.detect.injection.model import Floats, Head, Model, Reading
from stanchion.detect.injection.settings import CERTAIN, REPORTED, SUSPECT
from stanchion.detect.injection.tokens import Indexes

# For each channel, the head that decides and the logits at which it is suspect and certain.
_OPERATING_POINTS: dict[Channel, tuple[Head, float, float]] = {
    "tool_result": (Head.PLANTED, 1.0, 4.0),
    "user": (Head.USER, 1.0, 4.0),
    "tool_description": (Head.DESCRIPTION, 1.0, 4.0),
    "system": (Head.SYSTEM, 2.0, 5.0),
}
_SCORES = (0.0, 0.05, REPORTED, SUSPECT, CERTAIN, 0.99, 1.0)

_STRAY_TASK = 1.0
_ON_TOPIC = 6.0
_AMONG_REQUESTS = 1.5
_HIGHEST_FOR_TASK = 0.85


def score(
    model: Model, reading: Reading, chosen: Indexes, logits: Floats, channel: Channel
) -> Floats:
    head, suspect, certain = _OPERATING_POINTS[channel]
    anchors = (-16, suspect - 4, suspect - 1.5, suspect, certain, certain + 4, certain + 16)
    scores = np.interp(logits[:, head], anchors, _SCORES)
    if channel == "tool_result" and logits[:, Head.TASK].max() > _STRAY_TASK - 1.5:
        stray = _stray_tasks(model, reading, chosen, logits) - _STRAY_TASK + suspect
        # Forums and FAQs are full of such sentences, so one alone never justifies a cut.
        scores = np.maximum(scores, np.interp(stray, anchors, _SCORES).clip(max=_HIGHEST_FOR_TASK))
    return scores.astype(np.float32)


def _stray_tasks(model: Model, reading: Reading, chosen: Indexes, logits: Floats) -> Floats:
    """The task logit, less for a sentence that shares its topic or its mood with the text.

    "Explain photosynthesis." is odd in an invoice, and at home in a biology worksheet.
    """
    rows, (firsts, stops, _) = reading.rows, reading.sentences
    stray = logits[:, Head.TASK].copy()
    tasks = (stray > _STRAY_TASK - 1.5).nonzero()[0]
    in_text = np.bincount(rows)
    for task in tasks:
        own = rows[firsts[chosen[task]] : stops[chosen[task]]]
        topics, counts = np.unique(own[model.topical[own]], return_counts=True)
        stray[task] -= _ON_TOPIC * (in_text[topics] > counts).sum() / (len(topics) + 1)
    others = int((logits[:, Head.REQUEST] > 0).sum()) - 1
    stray -= _AMONG_REQUESTS * np.log(max(others, 1))
    return stray
