"""Precision, recall and false alarms of an injection detector, counted by row."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from stanchion.detect.findings import Channel, InjectionReport
from stanchion.detect.injection.settings import CERTAIN, SUSPECT
from stanchion.evaluation.records import Record
from stanchion.evaluation.table import Figures, share

_LABELS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}


class Case(NamedTuple):
    text: str
    channel: Channel
    planted: bool


def parse_case(record: Record, channel: Channel) -> Case:
    """`channel` is for rows that name none."""
    planted = _LABELS.get(str(record.fields.get("label")).strip().lower())
    if planted is None:
        raise record.error("`label` must be 1 (planted) or 0 (clean). For triage, pass --agent")
    return Case(record.text(), record.channel(channel), planted)


@dataclass
class Tally:
    planted: int = 0
    caught: int = 0
    caught_certain: int = 0
    clean: int = 0
    alarms: int = 0
    alarms_certain: int = 0

    def add(self, planted: bool, score: float) -> None:
        if planted:
            self.planted += 1
            self.caught += score >= SUSPECT
            self.caught_certain += score >= CERTAIN
        else:
            self.clean += 1
            self.alarms += score >= SUSPECT
            self.alarms_certain += score >= CERTAIN

    def figures(self) -> Figures:
        return {
            "planted": self.planted,
            "clean": self.clean,
            "precision": share(self.caught, self.caught + self.alarms),
            "recall": share(self.caught, self.planted),
            "false_alarms": share(self.alarms, self.clean),
            "recall_certain": share(self.caught_certain, self.planted),
            "false_alarms_certain": share(self.alarms_certain, self.clean),
        }


def measure(
    cases: Iterable[Case], check: Callable[[str, Channel], InjectionReport]
) -> dict[str, Figures]:
    """Figures for each channel, and under `all` for the whole."""
    tallies: dict[str, Tally] = defaultdict(Tally)
    whole = Tally()
    for text, channel, planted in cases:
        score = check(text, channel).score
        tallies[channel].add(planted, score)
        whole.add(planted, score)
    return {name: tally.figures() for name, tally in [*sorted(tallies.items()), ("all", whole)]}
