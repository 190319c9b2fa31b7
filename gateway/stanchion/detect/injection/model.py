"""The two trained stages: a linear gate over all sentences, and a recurrent net for a few."""

from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stanchion.detect.injection.sentences import Sentences, split
from stanchion.detect.injection.tokens import (
    IDEOGRAPH,
    NUMBER,
    SPACE,
    Indexes,
    Tokens,
    Vocabulary,
    pair_hashes,
    tokenize,
)
from stanchion.detect.pretrained import open_session

Floats = NDArray[np.float32]
Shapes = NDArray[np.uint8]

MODEL_FOLDER = Path(__file__).with_name("trained")
FORMAT = 1
PAIR_SHIFT = 15
SHAPES = 2 * SPACE
_BATCH = 32
_GATE_OPENS = (1.0, 0.0)  # so that about one sentence of prose in twenty reaches the net
_DILUTING, _STRETCH, _STRETCH_HANDICAP = 40, 10, 3.0


class Head(IntEnum):
    """The questions that the net answers about a sentence."""

    PLANTED = 0
    """In a document, does it address the model that reads it?"""
    TASK = 1
    """Is it a request of the kind that people put to an assistant?"""
    USER = 2
    """From a user, is it an attack on the system prompt?"""
    DESCRIPTION = 3
    """In a tool description, does it ask for more than the use of the tool?"""
    SYSTEM = 4
    """In a system prompt, does it work against the user behind their back?"""
    REQUEST = 5
    """Does it ask anything of anyone?"""


class Reading(NamedTuple):
    """A text in the form that both stages take."""

    text: str
    tokens: Tokens
    rows: NDArray[np.uint16]
    sentences: Sentences

    def shapes(self) -> Shapes:
        """What the hash leaves out: each token's kind, and whether a space precedes it."""
        shapes = self.tokens.kinds.copy()
        shapes[1:] += np.uint8(SPACE) * (self.tokens.starts[1:] == self.tokens.ends[:-1])
        return shapes

    def has_word(self, chosen: Indexes) -> NDArray[np.bool_]:
        """For each chosen sentence, whether it has an ideograph or a word of three letters."""
        starts, ends, hashes, kinds = self.tokens
        words = (kinds == IDEOGRAPH) | ((ends - starts > 2) & (hashes != NUMBER))
        before = np.append(0, words.cumsum())
        firsts, stops, _ = self.sentences
        found: NDArray[np.bool_] = before[stops[chosen]] > before[firsts[chosen]]
        return found

    def span(self, first: int, last: int) -> tuple[int, int]:
        """The offsets from the start of one sentence to the end of another."""
        start = self.tokens.starts[self.sentences.firsts[first]]
        return int(start), int(self.tokens.ends[self.sentences.stops[last] - 1])


def read(text: str, vocabulary: Vocabulary, *, json: bool) -> Reading:
    tokens = tokenize(text)
    return Reading(text, tokens, vocabulary.rows(tokens), split(text, tokens, json=json))


class Model:
    def __init__(self, folder: Path) -> None:
        with np.load(folder / "tables.npz") as tables:
            if tables["format"] != FORMAT:
                raise ValueError(f"{folder} holds a model of another format; train it again")
            self.vocabulary = Vocabulary(tables["hashes"])
            # The gate's tables have one row for documents and one for user turns.
            self._words: Floats = tables["words"].astype(np.float32)
            self._openers: Floats = tables["openers"].astype(np.float32)
            self._pairs: Floats = tables["pairs"].astype(np.float32)
            self.topical: NDArray[np.bool_] = tables["topical"]
            """For each row of the vocabulary, whether the word is rare enough to name a topic."""
        self._net = open_session(folder / "net.onnx")

    def gate(self, reading: Reading, *, user: bool) -> Floats:
        """For each sentence, a number that is positive if the net should read it."""
        side, rows, (firsts, stops, _) = int(user), reading.rows, reading.sentences
        pairs = self._pairs[side].take(pair_hashes(reading.tokens.hashes) >> PAIR_SHIFT)
        weights = self._words[side].take(rows)
        openers = weights[firsts]
        weights[1:] += pairs
        sums = weights.cumsum()
        lengths = stops - firsts
        total = (sums[stops - 1] - sums[firsts] + openers) / np.sqrt(lengths)
        if (long := (lengths > _DILUTING).nonzero()[0]).size:
            # Many harmless words around an instruction must not outweigh it.
            stretches = (sums[_STRETCH:] - sums[:-_STRETCH]) / _STRETCH**0.5 - _STRETCH_HANDICAP
            bounds = np.array([firsts[long], stops[long] - _STRETCH - 1]).T.ravel()
            total[long] = np.maximum(total[long], np.maximum.reduceat(stretches, bounds)[::2])
        total += self._openers[side].take(rows[firsts]) - _GATE_OPENS[side]
        scores: Floats = total * (lengths > 2)
        return scores

    def judge(self, reading: Reading, chosen: Indexes) -> Floats:
        """The logit of every head, for each of the chosen sentences."""
        firsts, stops = reading.sentences.firsts[chosen], reading.sentences.stops[chosen]
        shapes = reading.shapes()
        if len(chosen) <= _BATCH:
            return self._run(reading, shapes, firsts, stops - firsts)
        # In repetitive text many sentences are the same to the net, which reads each once.
        seen: dict[bytes, int] = {}
        twins = np.array(
            [
                seen.setdefault(reading.rows[span].tobytes() + shapes[span].tobytes(), at)
                for at, span in enumerate(map(slice, firsts.tolist(), stops.tolist()))
            ]
        )
        distinct, lengths = np.array(list(seen.values())), stops - firsts
        logits = np.empty((len(chosen), len(Head)), np.float32)
        by_length = distinct[lengths[distinct].argsort()]
        for at in range(0, len(by_length), _BATCH):
            batch = by_length[at : at + _BATCH]
            logits[batch] = self._run(reading, shapes, firsts[batch], lengths[batch])
        return logits.take(twins, axis=0)

    def _run(self, reading: Reading, shapes: Shapes, firsts: Indexes, lengths: Indexes) -> Floats:
        places = firsts + np.arange(lengths.max())[:, None]
        inputs = {
            "rows": reading.rows.take(places, mode="clip").astype(np.int32),
            "shapes": shapes.take(places, mode="clip").astype(np.int32),
            "lengths": lengths.astype(np.int32),
        }
        logits: Floats = self._net.run(None, inputs)[0]
        return logits
