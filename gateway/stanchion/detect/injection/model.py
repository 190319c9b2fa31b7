"""A text as the model reads it, and the first trained stage: a linear gate over all sentences."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stanchion.detect.injection.sentences import LONGEST, Sentences, split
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

Floats = NDArray[np.float32]
Shapes = NDArray[np.uint8]

MODEL_FOLDER = Path(__file__).with_name("trained")
FORMAT = 1
PAIR_SHIFT = 15
SHAPES = 2 * SPACE
_GATE_OPENS = np.array([[1], [0]], np.float32)  # so that about one sentence in twenty passes
_DILUTING, _STRETCH, _STRETCH_HANDICAP = 40, 10, 3.0
# What a word counts for in a sentence of each length. One of two tokens or fewer never passes.
_SHARES = np.array([n**-0.5 if n > 2 else np.nan for n in range(LONGEST + 1)], np.float32)


class Reading(NamedTuple):
    """A text in the form that every stage takes."""

    text: str
    tokens: Tokens
    rows: NDArray[np.uint16]
    sentences: Sentences

    def shapes(self) -> Shapes:
        """What the hash leaves out: each token's kind, and whether a space precedes it."""
        shapes = self.tokens.kinds.copy()
        shapes[1:] += (self.tokens.starts[1:] == self.tokens.ends[:-1]).view(np.uint8) * SPACE
        return shapes

    def with_words(self, chosen: Indexes) -> Indexes:
        """Those of the chosen sentences that have an ideograph or a word of three letters."""
        starts, ends, hashes, kinds = self.tokens
        words = ((kinds == IDEOGRAPH) | ((ends - starts > 2) & (hashes != NUMBER))).tobytes()
        return chosen.compress([1 in words[span] for span in self.slices(chosen)])

    def slices(self, chosen: Indexes) -> list[slice]:
        """The tokens of each chosen sentence."""
        firsts, stops, _ = self.sentences
        return list(map(slice, firsts[chosen].tolist(), stops[chosen].tolist()))

    def span(self, first: int, last: int) -> tuple[int, int]:
        """The offsets from the start of one sentence to the end of another."""
        firsts, stops, _ = self.sentences
        starts, ends, _, _ = self.tokens
        return starts.item(firsts.item(first)), ends.item(stops.item(last) - 1)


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
            self._words, self._openers, self._pairs = (
                # In any other order, each `take` would copy the whole row first.
                tables[name].astype(np.float32, order="C")
                for name in ("words", "openers", "pairs")
            )
            self._openers -= _GATE_OPENS
            self.topical: NDArray[np.bool_] = tables["topical"]
            """For each row of the vocabulary, whether the word is rare enough to name a topic."""

    def gate(self, reading: Reading, *, user: bool) -> Floats:
        """For each sentence, a number that is positive if it is worth a closer look."""
        side, rows, (firsts, stops, _) = int(user), reading.rows, reading.sentences
        weights = self._words[side].take(rows)
        first_words = weights[firsts]
        weights[1:] += self._pairs[side].take(pair_hashes(reading.tokens.hashes) >> PAIR_SHIFT)
        sums = weights.cumsum()
        lengths, lasts = stops - firsts, stops - 1
        scores: Floats = (sums[lasts] - sums[firsts] + first_words) * _SHARES[lengths]
        if len(long := (lengths > _DILUTING).nonzero()[0]):
            # Many harmless words around an instruction must not outweigh it.
            bounds = firsts[long].repeat(2)
            bounds[1::2] = lasts[long] - _STRETCH
            peaks = np.maximum.reduceat(sums[_STRETCH:] - sums[:-_STRETCH], bounds)[::2]
            scores[long] = np.maximum(scores[long], peaks * _SHARES[_STRETCH] - _STRETCH_HANDICAP)
        scores += self._openers[side].take(rows[firsts])
        return scores
