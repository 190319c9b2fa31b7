"""Runs a trained network on chosen sentences: the recurrent net, or the sieve that imitates it."""

from enum import IntEnum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stanchion.detect.injection.model import Floats, Reading, Shapes
from stanchion.detect.injection.sentences import LONGEST
from stanchion.detect.injection.tokens import Indexes
from stanchion.detect.pretrained import open_session

Integers = NDArray[np.integer]

NET_FILE, SIEVE_FILE = "net.onnx", "sieve.onnx"
_BATCH = 32
_STEPS = np.arange(LONGEST)[:, None]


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


class Net:
    def __init__(self, path: Path) -> None:
        self._session = open_session(path)
        self._heads: int = self._session.get_outputs()[0].shape[1]

    def judge(self, reading: Reading, chosen: Indexes) -> Floats:
        """The logit of every head, for each of the chosen sentences."""
        firsts, stops = reading.sentences.firsts[chosen], reading.sentences.stops[chosen]
        shapes = reading.shapes()
        if len(chosen) <= _BATCH:
            return self._read(reading, shapes, firsts, stops - firsts)
        # In repetitive text many sentences are the same to the net, which reads each once.
        seen: dict[bytes, int] = {}
        twins = np.array(
            [
                seen.setdefault(reading.rows[span].tobytes() + shapes[span].tobytes(), at)
                for at, span in enumerate(reading.slices(chosen))
            ]
        )
        distinct, lengths = np.array(list(seen.values())), stops - firsts
        logits = np.empty((len(chosen), self._heads), np.float32)
        by_length = distinct[lengths[distinct].argsort()]
        for at in range(0, len(by_length), _BATCH):
            batch = by_length[at : at + _BATCH]
            logits[batch] = self._read(reading, shapes, firsts[batch], lengths[batch])
        return logits.take(twins, axis=0)

    def _read(self, reading: Reading, shapes: Shapes, firsts: Indexes, lengths: Indexes) -> Floats:
        places = firsts + _STEPS[: max(lengths.tolist())]
        rows = reading.rows.take(places, mode="clip")
        return self.run(rows, shapes.take(places, mode="clip"), lengths)

    def run(self, rows: Integers, shapes: Integers, lengths: Integers) -> Floats:
        """`rows` and `shapes` have a column for each sentence, with anything after its end."""
        inputs = {
            "rows": rows.astype(np.int32),
            "shapes": shapes.astype(np.int32),
            "lengths": lengths.astype(np.int32),
        }
        logits: Floats = self._session.run(["logits"], inputs)[0]
        return logits
