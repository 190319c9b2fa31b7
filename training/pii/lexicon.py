"""Turns a list of words with features into the lexicon that the tagger looks words up in."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stanchion.detect.pii.tokens import LEARNED_ROWS, Lexicon, Tokens


class Vocabulary(NamedTuple):
    words: list[str]
    """The most important first: of two words that fall into one slot, the later is left out."""
    rows: NDArray[np.int64]
    """Each word's row of `features`. Words may share one."""
    features: NDArray[np.float32]


def principal_components(vectors: NDArray[np.float32], count: int) -> NDArray[np.float32]:
    unit = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6)
    unit -= unit.mean(0)
    spread, axes = np.linalg.eigh(unit.T @ unit / len(unit))
    reduced = unit @ (axes[:, -count:] / spread[-count:] ** 0.25)
    return (reduced / (2 * reduced.std())).astype(np.float32)


def hashes_and_rows(vocabulary: Vocabulary) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    hashes, rows, taken = [0], [LEARNED_ROWS], {0}
    for word, row in zip(vocabulary.words, vocabulary.rows, strict=True):
        found = Tokens(word, split_han=False).hashes
        if len(found) == 1 and (slot := int(found[0]) >> Lexicon.SLOT_SHIFT) not in taken:
            taken.add(slot)
            hashes.append(found[0])
            rows.append(LEARNED_ROWS + 1 + row)
    return np.array(hashes, np.uint32), np.array(rows, np.uint32)
