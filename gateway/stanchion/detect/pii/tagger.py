"""Finds names and street addresses with two small networks, for Chinese and for the rest."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stanchion.detect.findings import Finding
from stanchion.detect.pii.tokens import MAX_CHARS, Indexes, Lexicon, Tokens, han_rows, latin_rows
from stanchion.detect.pii.types import PERSON, STREET_ADDRESS
from stanchion.detect.pii.view import HAN, beyond_ascii
from stanchion.detect.pretrained import open_session

Guess = tuple[Finding, float]
"""A span, and the highest chance that the network gave one of its tokens."""

MODELS = Path(__file__).parent / "models"
_BLOCK = MAX_CHARS // 4
_OVERLAP = 200
_REACH = 6  # tokens that are read on each side of one that could be a name
_WINDOW = np.ones(2 * _REACH + 1, np.bool_)
_FAINT = 0.08
_HAS_HAN = re.compile(f"[{HAN}]").search


class _Network:
    def __init__(self, path: Path) -> None:
        self._session = open_session(path.with_suffix(".onnx"))
        with np.load(path.with_suffix(".npz")) as arrays:
            self.lexicon = Lexicon(arrays["hashes"], arrays["rows"])
            self.triggers = arrays.get("triggers", np.zeros(0, np.bool_)).ravel()

    def guesses(
        self, tokens: Tokens, rows: NDArray[np.int32], triggers: NDArray[np.bool_]
    ) -> list[Guess]:
        read = np.convolve(triggers, _WINDOW)[_REACH:-_REACH].nonzero()[0]
        odds = self._session.run(None, {"rows": rows.take(read, axis=1)})[0].reshape(2, -1)
        either = odds[0] + odds[1]
        inside = (either > _FAINT).nonzero()[0]
        if not len(inside):
            return []
        return _spans(
            tokens, read.take(inside), odds.take(inside, axis=1) / (1 + either.take(inside))
        )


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

    def _in_block(self, text: str) -> list[Guess]:
        english, guesses = self._english, []
        tokens = Tokens(text, split_han=False)
        entries = english.lexicon.entries(tokens.hashes)
        triggers = english.triggers.take(entries * 2 + tokens.capitalized)
        if np.count_nonzero(triggers):
            guesses = english.guesses(
                tokens, latin_rows(tokens, english.lexicon, entries), triggers
            )
        if not _HAS_HAN(beyond_ascii(text)):
            return guesses
        tokens = Tokens(text, split_han=True)
        chinese = self._chinese.guesses(
            tokens, han_rows(tokens, self._chinese.lexicon), tokens.is_han()
        )
        # Each network is trusted with its own script only.
        return [g for g in guesses if not _HAS_HAN(text, *g[0][:2])] + [
            g for g in chinese if _HAS_HAN(text, *g[0][:2])
        ]
