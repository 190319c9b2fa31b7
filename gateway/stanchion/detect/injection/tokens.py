"""Cuts a text into hashed words with array operations, at a few nanoseconds a character."""

import unicodedata
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Indexes = NDArray[np.intp]
Hashes = NDArray[np.uint32]

LONGEST_TEXT = 36_000
NUMBER = 1
"""The hash that all numbers share."""

# Kinds of character. A run of the first three is one token; a symbol or ideograph is its own.
LOWER, UPPER, DIGIT, SYMBOL, IDEOGRAPH, SPACE, INVISIBLE = range(7)

# Look-alike letters from other scripts, then the digits that stand in for letters.
_LOOK_ALIKES = dict(
    zip(
        "авекмнорстухіјѕԁԛԝһӏαβεζηικμνορτυχɑɡıɩᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ013457",
        "abekmhopctyxijsdqwhlabezhikmvoptuxagiiabcdefghijklmnoprstuvwyzoieast",
        strict=True,
    )
) | dict(zip("“”„«»「」‘’。、—–", '"""""""\'\'.,--', strict=True))
_CAPITAL_LOOK_ALIKES = {"Ν": "n", "Υ": "y"}
_ALPHABETS = (
    range(0x700),
    range(0x1D00, 0x2500),
    range(0x3000, 0x3040),
    range(0xA720, 0xA740),
    range(0xFE00, 0x10000),
    range(0x1D400, 0x1D800),
    range(0x1F130, 0x1F14A),
)
_TABLE_SIZE = 0x1F200


def _character_tables() -> tuple[Hashes, NDArray[np.uint8]]:
    """For each code point: the plain lower-case letter that it reads as, and its kind."""
    plain = np.arange(_TABLE_SIZE, dtype=np.uint32)
    kinds = np.full(_TABLE_SIZE, SYMBOL, np.uint8)
    kinds[0x3040:0xA000] = kinds[0xAC00:0xD7A4] = IDEOGRAPH
    for code in (code for alphabet in _ALPHABETS for code in alphabet):
        base = unicodedata.normalize("NFKD", chr(code))[0]
        letter = _CAPITAL_LOOK_ALIKES.get(base) or base.lower()[0]
        plain[code] = ord(_LOOK_ALIKES.get(letter, letter))
        if base.isspace():
            kinds[code] = SPACE
        elif unicodedata.category(base) in ("Cf", "Cc", "Mn"):
            kinds[code] = INVISIBLE
        elif base.isdigit():
            kinds[code] = DIGIT
        elif base.isalpha():
            kinds[code] = UPPER if base.isupper() else LOWER
    return plain, kinds


_PLAIN, _KINDS = _character_tables()

# A word's hash is a polynomial in its letters, so one running sum over the text yields them all.
_BASE = 0x9E3779B1
_POWERS = np.full(LONGEST_TEXT, _BASE, np.uint32).cumprod(dtype=np.uint32)
_INVERSES = np.full(LONGEST_TEXT, pow(_BASE, -1, 2**32), np.uint32).cumprod(dtype=np.uint32)


class Tokens(NamedTuple):
    """Parallel arrays, one entry a token."""

    starts: Indexes
    ends: Indexes
    hashes: Hashes
    kinds: NDArray[np.uint8]


def tokenize(text: str) -> Tokens:
    """Case, accents, look-alike letters and invisible characters do not change a hash."""
    data = f" {text} ".encode("utf-32-le", "surrogatepass")
    codes = np.frombuffer(data, np.uint32).astype(np.intp)  # or each `take` would convert them
    kinds = _KINDS.take(codes, mode="clip")
    offsets = None
    if INVISIBLE in kinds.tobytes():
        offsets = (kinds != INVISIBLE).nonzero()[0]
        codes, kinds = codes[offsets], kinds[offsets]

    in_word = kinds <= DIGIT
    apart = ~(in_word[1:] & in_word[:-1])
    visible = kinds < SPACE
    # Both count from the space that was put in front, which makes them offsets into `text`.
    starts = (apart & visible[1:]).nonzero()[0]
    ends = (apart & visible[:-1]).nonzero()[0]

    sums = (_PLAIN.take(codes, mode="clip") * _POWERS[: len(codes)]).cumsum(dtype=np.uint32)
    hashes = (sums[ends] - sums[starts]) * _INVERSES[starts]
    first_kinds = kinds[1:][starts]
    np.putmask(hashes, (first_kinds == DIGIT) & (kinds[ends] == DIGIT), NUMBER)
    if offsets is not None:
        # A token takes in the invisible characters after it, and so the whole of an escape.
        starts, ends = offsets[1:][starts] - 1, offsets[1:][ends] - 1
    return Tokens(starts, ends, hashes, first_kinds)


def pair_hashes(hashes: Hashes) -> Hashes:
    """One hash for each token together with the next."""
    return (hashes[:-1] * 0x85EBCA6B + hashes[1:]) * _BASE


class Vocabulary:
    """Maps hashes to the rows of the model's tables. Row 0 stands for every unknown word."""

    SLOT_SHIFT = 12

    def __init__(self, hashes: Hashes) -> None:
        self.hashes = hashes
        self._rows = np.zeros(1 << (32 - self.SLOT_SHIFT), np.uint16)
        self._rows[hashes[1:] >> self.SLOT_SHIFT] = np.arange(1, len(hashes))

    def rows(self, tokens: Tokens) -> NDArray[np.uint16]:
        rows = self._look_up(tokens.hashes)
        if IDEOGRAPH in tokens.kinds.tobytes():
            # Chinese has no spaces: a character that starts a known word stands for that word.
            words = self._look_up(pair_hashes(tokens.hashes))
            rows[:-1] = np.where(words, words, rows[:-1])
        return rows

    def _look_up(self, hashes: Hashes) -> NDArray[np.uint16]:
        rows = self._rows.take(hashes >> self.SLOT_SHIFT)
        rows *= (self.hashes.take(rows) == hashes).astype(np.uint16)
        return rows
