"""Precision, recall and false findings of a PII detector, counted by span."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stanchion.detect.findings import Finding
from stanchion.evaluation.records import Record
from stanchion.evaluation.table import Figures, share


class Case(NamedTuple):
    text: str
    spans: list[Finding]


def parse_case(record: Record) -> Case:
    text, given = record.text(), record.fields.get("spans")
    try:
        if isinstance(given, str):  # a cell of a table
            given = json.loads(given.strip() or "[]")
        if not isinstance(given, list):
            raise TypeError
        spans = [Finding(span["start"], span["end"], str(span["type"])) for span in given]
    except (ValueError, TypeError, KeyError):
        raise record.error("`spans` must be a list of {start, end, type}") from None
    for start, end, _ in spans:
        if not (isinstance(start, int) and isinstance(end, int) and 0 <= start < end <= len(text)):
            raise record.error(f"span {start!r} to {end!r} does not fit {len(text)} code points")
    return Case(text, spans)


@dataclass
class Tally:
    labelled: int = 0
    masked: int = 0
    found: int = 0
    false: int = 0

    def figures(self, size: int) -> Figures:
        return {
            "labelled": self.labelled,
            "found": self.found,
            "precision": share(self.found - self.false, self.found),
            "recall": share(self.masked, self.labelled),
            "false_alarms": self.false,
            "false_per_100kb": round(self.false * 100_000 / max(size, 1), 1),
        }


def measure(cases: Iterable[Case], find: Callable[[str], Sequence[Finding]]) -> dict[str, Figures]:
    """Figures for each type, and under `all` for the whole.

    A span is recalled if all of it but its spaces is masked, under whatever type. A finding is
    false if it touches no labelled span.
    """
    tallies: dict[str, Tally] = defaultdict(Tally)
    whole = Tally()
    size = 0
    for text, spans in cases:
        size += len(text.encode(errors="replace"))
        findings = find(text)
        masked, labelled = _covered(findings), _covered(spans)
        for start, end, kind in spans:
            hidden = all(at in masked or text[at].isspace() for at in range(start, end))
            for tally in (tallies[kind], whole):
                tally.labelled += 1
                tally.masked += hidden
        for start, end, kind in findings:
            for tally in (tallies[kind], whole):
                tally.found += 1
                tally.false += labelled.isdisjoint(range(start, end))
    return {name: tally.figures(size) for name, tally in [*sorted(tallies.items()), ("all", whole)]}


def _covered(spans: Iterable[Finding]) -> set[int]:
    return {at for start, end, _ in spans for at in range(start, end)}
