"""Finds names and street addresses with two small networks, for Chinese and for the rest."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stanchion.detect.findings import Finding
from stanchion.detect.pii.tokens import MAX_CHARS, Indexes, Lexicon, Tokens, han_rows, latin_rows
from stanchion.detect.pii.types import PERSON, STREET_ADDRESS
from stanchion.detect.pii.view import HAN
from stanchion.detect.pretrained import open_session

Guess = tuple[Finding, float]
"""A span, and the highest chance that the network gave one of its tokens."""

MODELS = Path(__file__).parent / "models"
SCREEN = "screen.onnx"
_BLOCK = MAX_CHARS // 4
_OVERLAP = 200
# The tokens that the screen, and the network, read about a trigger: a word that could be in a name.
SCREENED = np.arange(-3, 4)
_READ = np.arange(-6, 7)[:, None]
# All that the network sees from one token, so that screening leaves a kept trigger's score alone.
_SEEN = np.arange(-8, 9)[:, None]
_WORTH_SCREENING = 40  # the network reads fewer tokens in about the time that screening takes
_FAINT = 0.08
_HAS_HAN = re.compile(f"[{HAN}]").search


class _Network:
    def __init__(self, path: Path) -> None:
        self._session = open_session(path.with_suffix(".onnx"))
        with np.load(path.with_suffix(".npz")) as arrays:
            self.lexicon = Lexicon(**arrays)

    def guesses(self, tokens: Tokens, read: Indexes, rows: NDArray[np.int32]) -> list[Guess]:
        odds = self._session.run(["odds"], {"rows": rows})[0].reshape(2, -1)
        either = odds[0] + odds[1]
        inside = (either > _FAINT).nonzero()[0]
        if not len(inside):
            return []
        return _spans(
            tokens, read.take(inside), odds.take(inside, axis=1) / (1 + either.take(inside))
        )


def _near(triggers: Indexes, around: Indexes, count: int) -> Indexes:
    near = np.zeros(count, np.bool_)
    near.put(triggers + around, True, mode="clip")
    return near.nonzero()[0]


def _spans(tokens: Tokens, places: Indexes, chances: NDArray[np.float32]) -> list[Guess]:
    """Joins neighbouring tokens, and trims each run to those that come near its best."""
    person, address = chances.tolist()
    starts, ends = tokens.starts.take(places).tolist(), tokens.ends.take(places).tolist()
    indexes: list[int] = places.tolist()
    guesses: list[Guess] = []
    for kind, own, other in ((PERSON, person, address), (STREET_ADDRESS, address, person)):
        runs: list[list[int]] = []
        for at, chance in enumerate(own):
            if chance > _FAINT and chance > other[at]:
                if runs and indexes[runs[-1][-1]] + 1 == indexes[at]:
                    runs[-1].append(at)
                else:
                    runs.append([at])
        for run in runs:
            best = max(own[at] for at in run)
            kept = [at for at in run if own[at] > best * 0.25]
            guesses.append((Finding(starts[kept[0]], ends[kept[-1]], kind), best))
    return guesses


class Tagger:
    def __init__(self, folder: Path = MODELS) -> None:
        self._english, self._chinese = _Network(folder / "english"), _Network(folder / "chinese")
        self._screen = open_session(folder / SCREEN)

    def guesses(self, text: str) -> list[Guess]:
        """Every span that may be a name or an address. Those of a long text can overlap."""
        if len(text) <= _BLOCK:
            return self._in_block(text)
        return [guess for at in range(0, len(text), _BLOCK) for guess in self._from(text, at)]

    def _from(self, text: str, at: int) -> Iterator[Guess]:
        offset = max(0, at - _OVERLAP)
        for (start, end, kind), chance in self._in_block(text[offset : at + _BLOCK + 2 * _OVERLAP]):
            if at <= offset + start < at + _BLOCK:
                yield Finding(offset + start, offset + end, kind), chance

    def _in_english(self, tokens: Tokens) -> list[Guess]:
        entries = self._english.lexicon.entries(tokens.hashes)
        triggering = entries & tokens.cases
        # Two unknown words in a row may be a name in lower case, which the screen cannot judge.
        strangers = tokens.plain_pairs(entries == self._english.lexicon.unknown)
        triggering[strangers] = True
        triggers = triggering.nonzero()[0]
        if not len(triggers):
            return []
        read = _near(triggers, _READ, len(entries))
        rows = latin_rows(tokens, entries, read)
        # A text that is thick with triggers, or keeps most of them, is about people: read it all.
        if _WORTH_SCREENING < len(read) < len(entries) / 2:
            triggers = read.searchsorted(triggers)
            windows = rows.T.take(triggers[:, None] + SCREENED, axis=0, mode="clip")
            kept = triggers[self._screen.run(["scores"], {"windows": windows})[0][:, 0] > 0]
            if len(strangers):
                kept = np.append(kept, read.searchsorted(strangers))
            if not len(kept):
                return []
            if len(kept) < len(triggers) / 2:
                near = _near(kept, _SEEN, len(read))
                read, rows = read.take(near), rows.take(near, axis=1)
        return self._english.guesses(tokens, read, rows)

    def _in_block(self, text: str) -> list[Guess]:
        tokens = Tokens(text, split_han=False)
        guesses = self._in_english(tokens)
        if text.isascii() or not tokens.has_han():
            return guesses
        tokens = Tokens(text, split_han=True)
        read = _near(tokens.is_han().nonzero()[0], _READ, len(tokens.starts))
        chinese = self._chinese.guesses(tokens, read, han_rows(tokens, self._chinese.lexicon, read))
        # Each network is trusted with its own script only.
        return [g for g in guesses if not _HAS_HAN(text, *g[0][:2])] + [
            g for g in chinese if _HAS_HAN(text, *g[0][:2])
        ]
