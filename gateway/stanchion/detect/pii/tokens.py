"""Cuts text into tokens and turns them into the table rows that a tagger reads.

Everything works on whole arrays: a Python loop over tokens would cost more than the network.
Training uses this module too, so a change here needs new models.
"""

import unicodedata
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint32]
Indexes = NDArray[np.intp]

MAX_CHARS = 1 << 15
_BASE = 0x9E3779B1
_SPACE, _WORD, _HAN = 0, 1, 2  # any other group is one punctuation mark
# Each kind of character counts in a byte of its own, so one sum gives a token's shape.
_UPPER, _LOWER, _DIGIT, _BLANK = 1, 1 << 8, 1 << 16, 1 << 24
_BYTE = np.arange(256, dtype=np.uint32)
# What each half of that sum adds to the shape's row.
_LETTER_SHAPES = np.add.outer(8 * _BYTE.clip(0, 3), 2 * _BYTE.clip(0, 3)).ravel()
_OTHER_SHAPES = np.add.outer(256 * _BYTE.clip(0, 1), 32 * _BYTE.clip(0, 7)).ravel()
_PLAIN_WORD = _LETTER_SHAPES[3 * _LOWER]  # three small letters or more, and nothing else
_TRIPLE = np.arange(1, 4)[:, None]
_TRIPLE_WEIGHTS = np.array([31, 7, 1], np.uint32)
# One bit each, in a token and in the low end of a lexicon entry.
UNCAPITALIZED, CAPITALIZED, _CASE_BITS = 1, 2, 2

_AFFIX_BITS = 13
SHAPE_ROWS = 512
LEARNED_ROWS = SHAPE_ROWS + (2 << _AFFIX_BITS)
"""Shapes, beginnings and endings come first in a tagger's table, and the lexicon after them."""
_LATIN_OFFSETS = np.array([[0], [0], [SHAPE_ROWS], [SHAPE_ROWS + (1 << _AFFIX_BITS)]], np.uint32)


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
_CASES = np.where(_COUNTS == _UPPER, CAPITALIZED, UNCAPITALIZED).astype(np.uint32)
_POWERS = np.full(MAX_CHARS + 8, _BASE, np.uint32).cumprod(dtype=np.uint32)
_INVERSES = np.full(MAX_CHARS + 8, pow(_BASE, -1, 1 << 32), np.uint32).cumprod(dtype=np.uint32)[1:]


class Tokens:
    """Words, runs of one punctuation mark, and Chinese either by character or by run."""

    def __init__(self, text: str, *, split_han: bool) -> None:
        # With a space in front, a running sum at an offset covers the text before that offset.
        # The dot is a token that marks where the last real one stops.
        self._codes = codes = np.array([f" {text}  ."]).view(np.uint32).astype(np.intp)
        groups = _GROUPS.take(codes, mode="clip")
        self._before, self._groups = groups[:-1], groups[1:]
        self._edges = self._groups != self._before
        if split_han:
            self._edges |= self._groups == _HAN
        self._bounds = np.logical_and(self._edges, self._groups).nonzero()[0]
        self.starts = starts = self._bounds[:-1]
        self._letters = _LETTERS.take(codes, mode="clip")
        self.hashes = self._sums(self._letters * _POWERS[: len(codes)])
        self.hashes *= _INVERSES.take(starts)
        self.cases = _CASES.take(codes[1:].take(starts), mode="clip")

    def _sums(self, by_character: Hashes) -> Hashes:
        """Each token's sum, with the spaces after it."""
        running = np.add.accumulate(by_character, dtype=np.uint32).take(self._bounds)
        sums: Hashes = running[1:] - running[:-1]
        return sums

    @cached_property
    def ends(self) -> Indexes:
        ends: Indexes = np.logical_and(self._edges, self._before).nonzero()[0]
        return ends

    def has_han(self) -> bool:
        return bool(np.count_nonzero(self._groups == _HAN))

    def is_han(self) -> NDArray[np.bool_]:
        han: NDArray[np.bool_] = self._groups.take(self.starts) == _HAN
        return han

    def shapes(self, chosen: Indexes) -> Hashes:
        halves = self._sums(_COUNTS.take(self._codes, mode="clip")).take(chosen).view(np.uint16)
        shapes: Hashes = _LETTER_SHAPES.take(halves[::2])
        shapes += _OTHER_SHAPES.take(halves[1::2])
        shapes += self.cases.take(chosen) >> 1  # one if capitalized
        return shapes

    def plain_pairs(self, among: NDArray[np.bool_]) -> Indexes:
        """Where two of these tokens follow each other, and both are words in lower case."""
        pairs = (among[1:] & among[:-1]).nonzero()[0]
        if not len(pairs):
            return pairs
        plain = self.shapes(np.append(pairs, pairs + 1)).astype(np.uint8) == _PLAIN_WORD
        return pairs.compress(plain.reshape(2, -1).all(0))

    def affixes(self, chosen: Indexes) -> Hashes:
        """A hash of each token's first three characters, and then of each one's last three."""
        starts = self.starts.take(chosen)
        places = np.concatenate((starts, np.maximum(self.ends.take(chosen) - 3, starts)))
        triples: Hashes = _TRIPLE_WEIGHTS.dot(self._letters.take(places + _TRIPLE))
        triples >>= 32 - _AFFIX_BITS
        return triples

    def ngrams(self, longest: int) -> Hashes:
        """Row n - 1 holds the hash of the n characters from each token on, as `hashes` would."""
        following = np.concatenate([self.hashes, np.ones(longest, np.uint32)])
        grams = np.empty((longest, len(self.hashes)), np.uint32)
        grams[0] = self.hashes
        for n in range(1, longest):
            grams[n] = grams[n - 1] + following[n : n + len(self.hashes)] * _POWERS[n - 1]
        return grams


class Lexicon:
    """Maps the hash of a word to its entry: its row, and the cases in which it is a trigger.

    The first word stands for every unknown one. A slot holds the entry under the part of the
    hash that did not choose the slot, so a look-up reads memory once.
    """

    SLOT_SHIFT = 11
    _ENTRY_BITS = 32 - SLOT_SHIFT

    def __init__(self, hashes: Hashes, rows: Hashes, triggers: NDArray[np.uint8] | int = 0) -> None:
        entries = rows << _CASE_BITS | triggers
        self.unknown = entries[0]
        self._slots = np.full(1 << self._ENTRY_BITS, self.unknown)
        self._slots[hashes >> self.SLOT_SHIFT] = hashes << self._ENTRY_BITS | entries

    def entries(self, hashes: Hashes) -> Hashes:
        entries = self._slots.take(hashes >> self.SLOT_SHIFT)
        entries ^= hashes << self._ENTRY_BITS
        entries[entries >= 1 << self._ENTRY_BITS] = self.unknown
        return entries


def latin_rows(tokens: Tokens, entries: Hashes, chosen: Indexes) -> NDArray[np.int32]:
    """The word, its shape, its beginning and its ending."""
    parts = (entries.take(chosen) >> _CASE_BITS, tokens.shapes(chosen), tokens.affixes(chosen))
    rows: Hashes = np.concatenate(parts).reshape(4, -1) + _LATIN_OFFSETS
    return rows.view(np.int32)


def han_rows(tokens: Tokens, lexicon: Lexicon, chosen: Indexes) -> NDArray[np.int32]:
    """The character, the words of two to four characters that start at it, and its shape."""
    rows = np.empty((5, len(chosen)), np.int32)
    rows[:4] = lexicon.entries(tokens.ngrams(4).take(chosen, axis=1)) >> _CASE_BITS
    rows[4] = tokens.shapes(chosen)
    return rows
