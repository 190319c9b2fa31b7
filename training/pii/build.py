"""From examples to the files of one tagger."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stanchion.detect.pii.tagger import SCREEN
from stanchion.detect.pii.tokens import (
    CAPITALIZED,
    LEARNED_ROWS,
    SHAPE_ROWS,
    UNCAPITALIZED,
    Lexicon,
    Tokens,
    han_rows,
    latin_rows,
)
from stanchion.detect.pii.view import View
from training.pii import network, screen
from training.pii.examples import ADDRESS, PERSON, UNSURE, Example
from training.pii.lexicon import Vocabulary, hashes_and_rows

_CLASSES = {PERSON: 1, ADDRESS: 2, UNSURE: network.IGNORED}
_GAP = max(network.DILATIONS)


def _encode(
    examples: Iterable[Example], lexicon: Lexicon, han: bool
) -> tuple[NDArray[np.int32], NDArray[np.int8]]:
    all_rows, all_labels = [], []
    for example in examples:
        text = View(example.text).text
        if len(text) != len(example.text) and example.spans:
            continue
        tokens = Tokens(text, split_han=han)
        every = np.arange(len(tokens.starts))
        rows = (
            han_rows(tokens, lexicon, every)
            if han
            else latin_rows(tokens, lexicon.entries(tokens.hashes), every)
        )
        labels = np.zeros(len(tokens.starts) + _GAP, np.int8)
        for start, end, kind in example.spans:
            labels[tokens.starts.searchsorted(start) : tokens.starts.searchsorted(end)] = (
                _CLASSES.get(kind, 0)
            )
        labels[-_GAP:] = network.PADDING
        all_rows.append(np.hstack([rows, np.zeros((len(rows), _GAP), np.int32)]))
        all_labels.append(labels)
    order = np.random.default_rng(0).permutation(len(all_rows))
    return np.hstack([all_rows[at] for at in order]), np.concatenate(
        [all_labels[at] for at in order]
    )


def _triggers(
    rows: NDArray[np.int32], labels: NDArray[np.int8], word_rows: NDArray[np.uint32]
) -> NDArray[np.uint8]:
    """For each word, the cases in which it may be part of a name or an address."""
    known = labels >= 0
    cells = rows[0, known].astype(np.int64) * 2 + rows[1, known] % 2
    size = 2 * int(word_rows.max()) + 2
    seen = np.bincount(cells, minlength=size).reshape(-1, 2)[word_rows]
    inside = np.bincount(cells, labels[known] > 0, minlength=size).reshape(-1, 2)[word_rows]
    rare = word_rows > LEARNED_ROWS + 25_000
    lower = inside[:, 0] + 0.5 * rare > 0.25 * (seen[:, 0] + 1)
    lower &= seen[:, 0] < len(labels) / 1000
    capitalized = inside[:, 1] + 1 > 0.06 * (seen[:, 1] + 1)
    return (lower * UNCAPITALIZED + capitalized * CAPITALIZED).astype(np.uint8)


def _forget_some(rows: NDArray[np.int32], han: bool) -> None:
    """Hides words and affixes at random, so that the tagger learns to read the context."""
    dice = np.random.default_rng(0).random(rows.shape, np.float32)
    if han:
        rows[1:4][(dice[1:4] < 0.1) & (rows[1:4] > LEARNED_ROWS + 12_000)] = LEARNED_ROWS
    else:
        rows[0, (dice[0] < 0.06) & (rows[1] % 2 == 1) & (rows[0] > LEARNED_ROWS + 2000)] = (
            LEARNED_ROWS
        )
        rows[2:][dice[2:] < 0.15] = SHAPE_ROWS


def build(
    examples: Iterable[Example], vocabulary: Vocabulary, target: Path, epochs: int, *, han: bool
) -> None:
    hashes, word_rows = hashes_and_rows(vocabulary)
    rows, labels = _encode(examples, Lexicon(hashes, word_rows), han)
    logging.getLogger(__name__).info(
        "%s: %d words, %d tokens", target.name, len(hashes), len(labels)
    )
    extras = {} if han else {"triggers": _triggers(rows, labels, word_rows)}
    _forget_some(rows, han)
    tagger = network.fit(vocabulary.features, rows, labels, epochs)
    target.parent.mkdir(parents=True, exist_ok=True)
    network.export(tagger, len(rows), target.with_suffix(".onnx"))
    np.savez_compressed(target.with_suffix(".npz"), hashes=hashes, rows=word_rows, **extras)


def build_screen(examples: Iterable[Example], tagger: Path) -> None:
    with np.load(tagger.with_suffix(".npz")) as arrays:
        rows, labels = _encode(examples, Lexicon(**arrays), han=False)
        cases = np.zeros(arrays["rows"].max() + 1, np.uint8)
        cases[arrays["rows"]] = arrays["triggers"]
    triggers = cases[rows[0]] & np.where(rows[1] % 2, CAPITALIZED, UNCAPITALIZED) > 0
    screen.distil(tagger.with_suffix(".onnx"), rows, labels, triggers, tagger.with_name(SCREEN))
