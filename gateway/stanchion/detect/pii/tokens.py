"""Cuts text into tokens and turns them into the table rows that a tagger reads.

Everything works on whole arrays: a Python loop over tokens would cost more than the network.
Training uses this module too, so a change here needs new models.
"""

import unicodedata

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint32]
Indexes = NDArray[np.intp]

MAX_CHARS = 1 << 15
_BASE = 0x9E3779B1
_SPACE, _WORD, _HAN = 0, 1, 2  # any other group is one punctuation mark
# Each kind of character counts in a byte of its own, so one sum gives a token's shape.
_UPPER, _LOWER, _DIGIT, _BLANK = 1, 1 << 8, 1 << 16, 1 << 24
_BYTE = np.arange(256, dtype=np.uint16)
# What each half of that sum adds to the shape's row.
_LETTER_SHAPES = np.add.outer(8 * _BYTE.clip(0, 3), 2 * _BYTE.clip(0, 3)).ravel()
_OTHER_SHAPES = np.add.outer(256 * _BYTE.clip(0, 1), 32 * _BYTE.clip(0, 7)).ravel()

_AFFIX_BITS = 13
SHAPE_ROWS = 512
LEARNED_ROWS = SHAPE_ROWS + (2 << _AFFIX_BITS)
"""Shapes, beginnings and endings come first in a tagger's table, and the lexicon after them."""


def _character_tables() -> tuple[Hashes, NDArray[np.uint16], Hashes]:
    letters = np.arange(1 << 16, dtype=np.uint32)
    groups = letters.astype(np.uint16)
    counts = np.zeros(1 << 16, np.uint32)
    groups[0x3400:0xA000] = _HAN
    groups[0xAC00:0xD7A4] = groups[0x3041:0x30FB] = groups[0x590:0x1E00] = _WORD
    groups[:3] = 3
    for code in (*range(0x590), *range(0x1E00, 0x2000)):
        char = chr(code)
        if char.isalnum() or unicodedata.combining(char):
            groups[code] = _WORD
            counts[code] = _DIGIT if char.isdigit() else _UPPER if char.isupper() else _LOWER
            letters[code] = ord(
                "0" if char.isdigit() else unicodedata.normalize("NFD", char.lower())[0]
            )
    groups[ord("_")], counts[ord("_")] = _WORD, 7 * _DIGIT
    groups[ord(" ")], counts[ord(" ")], letters[ord(" ")] = _SPACE, _BLANK, 0
    groups[ord("\r")] = letters[ord("\r")] = ord("\n")
    letters *= np.uint32(0x85EBCA6B)
    letters ^= letters >> 15
    return letters * np.uint32(0xC2B2AE35), groups, counts


_LETTERS, _GROUPS, _COUNTS = _character_tables()
_IS_UPPER = _COUNTS == _UPPER
_POWERS = np.full(MAX_CHARS + 8, _BASE, np.uint32).cumprod(dtype=np.uint32)
_INVERSES = np.full(MAX_CHARS + 8, pow(_BASE, -1, 1 << 32), np.uint32).cumprod(dtype=np.uint32)


class Tokens:
    """Words, runs of one punctuation mark, and Chinese either by character or by run."""

    def __init__(self, text: str, *, split_han: bool) -> None:
        padded = f" {text}   ".encode("utf-32-le", "surrogatepass")
        codes = np.frombuffer(padded, np.uint32).astype(np.intp)
        groups = _GROUPS.take(codes, mode="clip")
        self._codes, self._before, self._groups = codes[1:], groups[:-1], groups[1:]
        self._edges = self._groups != self._before
        if split_han:
            self._edges |= self._groups == _HAN
        self.starts = np.logical_and(self._edges, self._groups).nonzero()[0]
        self._letters = _LETTERS.take(self._codes, mode="clip")
        terms = self._letters * _POWERS[: len(self._letters)]
        self.hashes: Hashes = np.add.reduceat(terms, self.starts, dtype=np.uint32)
        self.hashes *= _INVERSES.take(self.starts)
        self.capitalized = _IS_UPPER.take(self._codes.take(self.starts), mode="clip")

    @property
    def ends(self) -> Indexes:
        ends: Indexes = np.logical_and(self._edges, self._before).nonzero()[0]
        return ends

    def is_han(self) -> NDArray[np.bool_]:
        han: NDArray[np.bool_] = self._groups.take(self.starts) == _HAN
        return han

    def shapes(self) -> NDArray[np.uint16]:
        sums = np.add.reduceat(_COUNTS.take(self._codes, mode="clip"), self.starts, dtype=np.uint32)
        halves = sums.view(np.uint16)
        shapes: NDArray[np.uint16] = _LETTER_SHAPES.take(halves[::2])
        shapes += _OTHER_SHAPES.take(halves[1::2])
        shapes += self.capitalized
        return shapes

    def affixes(self) -> tuple[Hashes, Hashes]:
        """The rows of each token's first and last three characters."""
        letters = self._letters
        triples = (letters[:-2] * 31 + letters[1:-1] * 7 + letters[2:]) >> (32 - _AFFIX_BITS)
        first = triples.take(self.starts) + SHAPE_ROWS
        last = triples.take(np.maximum(self.ends - 3, self.starts)) + (
            SHAPE_ROWS + (1 << _AFFIX_BITS)
        )
        return first, last

    def ngrams(self, longest: int) -> Hashes:
        """Row n - 1 holds the hash of the n characters from each token on, as `hashes` would."""
        following = np.concatenate([self.hashes, np.ones(longest, np.uint32)])
        grams = np.empty((longest, len(self.hashes)), np.uint32)
        grams[0] = self.hashes
        for n in range(1, longest):
            grams[n] = grams[n - 1] + following[n : n + len(self.hashes)] * _POWERS[n - 1]
        return grams


class Lexicon:
    """Maps the hash of a known word to its row. Entry 0 stands for every unknown word."""

    SLOT_SHIFT = 11

    def __init__(self, hashes: Hashes, rows: NDArray[np.uint32]) -> None:
        self._hashes, self.rows = hashes, rows
        self._slots = np.zeros(1 << (32 - self.SLOT_SHIFT), np.int32)
        self._slots[hashes >> self.SLOT_SHIFT] = np.arange(len(hashes))

    def entries(self, hashes: Hashes) -> NDArray[np.int32]:
        entries = self._slots.take(hashes >> self.SLOT_SHIFT)
        entries *= self._hashes.take(entries) == hashes
        return entries


def latin_rows(tokens: Tokens, lexicon: Lexicon, entries: NDArray[np.int32]) -> NDArray[np.int32]:
    rows = (lexicon.rows.take(entries), tokens.shapes(), *tokens.affixes())
    return np.array(rows, np.int32)


def han_rows(tokens: Tokens, lexicon: Lexicon) -> NDArray[np.int32]:
    """The character, the words of two to four characters that start at it, and its shape."""
    rows = np.empty((5, len(tokens.starts)), np.int32)
    rows[:4] = lexicon.rows.take(lexicon.entries(tokens.ngrams(4)))
    rows[4] = tokens.shapes()
    return rows
