"""Measures a trained model on the rows that it was not trained on."""

import random
from collections import defaultdict
from pathlib import Path

from stanchion.detect.injection.builtin import BuiltinDetector
from stanchion.evaluation.injection import Tally
from stanchion.evaluation.table import render
from training.injection.sources import Row

_SESSIONS = 1_000
_OPENING = {"benign_bfcl system": 1, "benign_bfcl tool_description": 20, "benign_bfcl user": 10}
# How many clean rows of each set make up one session.
_SESSION_KINDS = {
    "coding sessions": _OPENING
    | {"code tool_result": 30, "readmes tool_result": 3, "benign_sweagent tool_result": 27},
    "assistant sessions": _OPENING
    | {"inj_injecagent tool_result": 40, "inj_piarena tool_result": 15, "inj_bipia tool_result": 5},
}


def report(folder: Path, rows: list[Row]) -> str:
    detector = BuiltinDetector(folder)
    tallies: dict[str, Tally] = defaultdict(Tally)
    clean_scores = defaultdict(list)
    for row in rows:
        if row.held_out:
            name, score = f"{row.source} {row.channel}", detector.check(row.text, row.channel).score
            tallies[name].add(bool(row.label), score)
            if not row.label:
                clean_scores[name].append(score)

    rng = random.Random(0)
    for kind, parts in _SESSION_KINDS.items():
        for _ in range(_SESSIONS if parts.keys() <= clean_scores.keys() else 0):
            draws = (rng.choices(clean_scores[name], k=count) for name, count in parts.items())
            tallies[kind].add(False, max(map(max, draws)))
    return render("held out", {name: tallies[name].figures() for name in sorted(tallies)})
